#include "server/policy/statistics/lift_sums.h"

#include <algorithm>

namespace banditd {

LiftSums LiftSums::Of(double share, bool held_out, double reward, Millis time, int sign) {
  const double w = 1 / (held_out ? share : 1 - share);
  const double y = reward;
  const double v = 1 / (share * (1 - share));
  const std::array<double, kSums> terms{w, w * y, w * w,     w * w * y, w * w * y * y,
                                        v, v * y, v * y * y, 1 / v};
  LiftSums lift{sign, time, time};
  for (size_t i = 0; i < terms.size(); ++i) lift.sums[i].high = sign * terms[i];
  return lift;
}

LiftSums& LiftSums::operator+=(const LiftSums& other) {
  rewards += other.rewards;
  if (first == 0 || (other.first != 0 && other.first < first)) first = other.first;
  last = std::max(last, other.last);
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += other.sums[i];
  return *this;
}

}  // namespace banditd
