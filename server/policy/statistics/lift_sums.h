#pragma once

#include <array>
#include <cstdint>

#include "server/base/time.h"
#include "server/policy/statistics/compensated_sum.h"

namespace banditd {

// Sums over the rewarded decisions of one group, the policy's or the holdout's. With h the share
// that was held out at a decision, its weight w is 1 / h in the holdout and 1 / (1 - h) otherwise,
// and y is its reward.
struct LiftSums {
  enum Sum {
    kW,
    kWY,
    kWW,
    kWWY,
    kWWYY,
    // With v = 1 / (h (1 - h)), v y^2 is the variance that the coin gives to the difference between
    // the groups' sums of w y.
    kV,
    kVY,
    kVYY,
    // h (1 - h), which is what one reward tells of the difference.
    kInformation,
    kSums,
  };

  // `sign` is 1 to count the reward, and -1 to take it back.
  static LiftSums Of(double share, bool held_out, double reward, Millis time, int sign);

  double Get(Sum sum) const { return sums[sum].high; }

  LiftSums& operator+=(const LiftSums& other);
  bool operator==(const LiftSums&) const = default;

  int64_t rewards = 0;
  // The times of the earliest and the latest decision, or 0 if there is none.
  Millis first = 0;
  Millis last = 0;
  std::array<CompensatedSum, kSums> sums{};
};

}  // namespace banditd
