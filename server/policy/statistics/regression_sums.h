#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "server/policy/statistics/sums.h"

namespace banditd {

// A request's features in one-hot encoding, as the ascending list of the dimensions that are 1.
// Dimension 0 is the intercept. Each feature that is present adds the dimension of its category, or
// of the range that holds its number.
using Context = std::span<const uint16_t>;

// A vector that grows on demand, and reads as zero beyond its end.
struct DenseSums {
  std::vector<double> values;

  double Get(size_t i) const { return i < values.size() ? values[i] : 0; }
  void Grow(size_t size) { values.resize(std::max(values.size(), size)); }
  void Add(const DenseSums& other, double weight);
  void Add(Context context, double weight);
  DenseSums& operator+=(const DenseSums& other);
  bool operator==(const DenseSums&) const = default;
};

// The sufficient statistics for a least-squares fit of one arm's rewards y on its contexts x.
struct RegressionSums {
  // Returns the index in `pairs` of the dimensions i <= j.
  static size_t Pair(size_t i, size_t j) { return j * (j + 1) / 2 + i; }

  // The packed upper triangle of the Gram matrix, which is the sum of x x'.
  DenseSums pairs;
  // The sum of x y.
  DenseSums rewards;
  // The sum of x over the targeted decisions.
  DenseSums targeted;

  // Returns the number of observations.
  double count() const { return pairs.Get(0); }
  // Returns the sum of x.
  DenseSums Contexts() const;

  // Adds one observation to `pairs`. The context must not be empty.
  void Count(Context context);
  RegressionSums& operator+=(const RegressionSums& other);
  bool operator==(const RegressionSums&) const = default;
};

// The key is the arm number.
using ArmRegressions = SumMap<int, RegressionSums>;

}  // namespace banditd
