#pragma once

#include <array>
#include <vector>

#include "server/policy/statistics/delivery_sums.h"

namespace banditd {

// How an experiment's requests are spread over a day, as learned from the last week's. It rests on
// requests and never on what they were served, so pacing cannot feed back into it. The weak case is
// a weekend that differs from the week in shape, and not only in level. Immutable.
class TrafficShape {
 public:
  TrafficShape(const DeliverySums& delivery, Millis now);

  // Returns the traffic expected from `from` until `until`, in milliseconds at the mean rate.
  double Expected(Millis from, Millis until) const;

  // Returns the share of the traffic expected from `now` until `end` that comes in each millisecond
  // at present.
  double Speed(Millis now, Millis end) const;

 private:
  static constexpr int kBins = 48;
  static constexpr Millis kBinWidth = kDay / kBins;

  double Cumulative(Millis time) const;

  // By the UTC time of day. The rates have a mean of 1, and `before_` holds their running sum.
  std::array<double, kBins> rates_{};
  std::array<double, kBins> before_{};
  // Whether it has seen at least two whole days.
  bool is_settled_ = false;
};

}  // namespace banditd
