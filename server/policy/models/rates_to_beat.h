#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "server/policy/models/observations.h"
#include "server/policy/plan.h"

namespace banditd {

// What each arm would have to earn to be served, once bids are counted.
struct RatesToBeat {
  struct Bids {
    static Bids Of(const PolicyInput& input);

    // Each arm's usual bid, by its number. It is empty if there are no bids.
    std::span<const double> typical;
    // No arm's mean reward can be higher.
    double max_mean = HUGE_VAL;
    // Whether an arm can make up for its bid by the size of its rewards too.
    bool is_revenue = false;
  };

  struct Arm {
    // The rate at which it would tie, which is at least its own. It is 0 if no rate would do.
    double rate = 0;
    // The share by which its bid is below that of the arm to beat, from 0 to 1.
    double bid_shortfall = 0;
  };

  // `rates` is by arm number, and `active` is not empty. Without bids, the arm to beat has the best
  // rate. With them it is the one that has lately been served most, since the best on paper may be
  // out of budget or seldom eligible.
  static RatesToBeat Of(const Observations& observations, std::span<const double> rates,
                        std::span<const int> active, const Bids& bids);

  // They are in the order of `active`.
  std::vector<Arm> arms;
};

}  // namespace banditd
