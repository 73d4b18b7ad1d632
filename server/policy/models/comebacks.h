#pragma once

#include <span>
#include <vector>

#include "server/policy/models/change_points.h"
#include "server/policy/models/low_bids.h"
#include "server/policy/plan.h"

namespace banditd {

// The probability, for each arm, that its rate has jumped above the best without the rate model
// noticing. It grows while the arm goes unobserved, falls with each selection that earns nothing,
// and leaps with a reward. It is the posterior of Shiryaev's change-point problem (1963), and
// Thompson sampling serves the arm that often. The class is immutable.
//
// It includes the probability that a LowBidder was the best from the start.
class Comebacks {
 public:
  Comebacks(const Observations& observations, const ChangePointFit& fit,
            std::span<const int> active, const TypicalBids& bids = {});

  // Has only the low bidders' probabilities, which a report allows for.
  static Comebacks FromTheStart(const Observations& observations, const RateModel& model,
                                std::span<const int> active, const TypicalBids& bids) {
    return {observations, model, active, bids};
  }

  // Raises the query's probabilities to about those, for the arms whose bids would let them win.
  void Mix(const Query& query, int leader, std::span<double> probabilities) const;

  double probability(int arm) const { return arms_[arm].probability; }

 private:
  struct Arm {
    float probability = 0;
    float rate = 0;
    // The best rate, or a LowBidder's rate to beat if that is higher.
    float rate_to_beat = 0;
  };

  Comebacks(const Observations& observations, const RateModel& model, std::span<const int> active,
            const TypicalBids& bids);

  std::vector<Arm> arms_;
};

}  // namespace banditd
