#pragma once

#include <span>
#include <vector>

#include "server/policy/models/change_points.h"
#include "server/policy/plan.h"

namespace banditd {

// The probability, for each arm, that its rate has jumped above the best without the rate model
// noticing. It grows while the arm goes unobserved, falls with each selection that earns nothing,
// and leaps with a reward. It is the posterior of Shiryaev's change-point problem (1963), and
// Thompson sampling serves the arm that often. The class is immutable.
class Comebacks {
 public:
  Comebacks(const Observations& observations, const ChangePointFit& fit,
            std::span<const int> active);

  // Raises the query's probabilities to about those, for the arms whose bids would let them win.
  void Mix(const Query& query, int leader, std::span<double> probabilities) const;

  double probability(int arm) const { return arms_[arm].probability; }

 private:
  struct Arm {
    float probability = 0;
    // The arm's rate over the best.
    float standing = 0;
  };

  std::vector<Arm> arms_;
};

}  // namespace banditd
