#pragma once

#include <vector>

#include "server/policy/statistics/history.h"
#include "server/policy/statistics/sums.h"

namespace banditd {

// The first values of a numeric feature, whose quantiles fix its ranges. A complete sample ignores
// further values.
struct NumberSample {
  std::vector<double> values;

  bool complete() const;
  void Add(double value);
  NumberSample& operator+=(const NumberSample& other);
  bool operator==(const NumberSample&) const = default;
};

struct ContextSums {
  ContextHistory history;
  // The key is the feature's index in the experiment.
  SumMap<int, NumberSample> samples;

  // Returns the sums for the decisions on `arm` at about `time`.
  RegressionSums& At(Millis time, int arm);
  // Returns the sums over all periods, with no context left in a list.
  ArmRegressions Total() const;

  ContextSums& operator+=(const ContextSums& other);
  bool operator==(const ContextSums&) const = default;
};

}  // namespace banditd
