#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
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

// Contexts, kept as they came. Each must begin with the intercept.
class ContextList {
 public:
  void Add(Context context);
  ContextList& operator+=(const ContextList& other);

  // Calls `visit` with each context.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (auto begin = dimensions_.begin(); begin != dimensions_.end();) {
      const auto end = std::find(begin + 1, dimensions_.end(), 0);
      visit(Context(std::exchange(begin, end), end));
    }
  }

  // The contexts, one after another.
  const std::vector<uint16_t>& dimensions() const { return dimensions_; }
  size_t size() const { return size_; }
  size_t max_dimension() const { return max_dimension_; }

  bool operator==(const ContextList&) const = default;

 private:
  std::vector<uint16_t> dimensions_;
  size_t size_ = 0;
  uint16_t max_dimension_ = 0;
};

// The sufficient statistics for a least-squares fit of one arm's rewards y on its contexts x.
//
// The Gram matrix, which is the sum of x x', has the square of the dimensions in cells. A large one
// is therefore kept as a list of its contexts while they are few, so that a commit's work and size
// follow its decisions.
struct RegressionSums {
  // Returns the index in `pairs` of the dimensions i <= j.
  static size_t Pair(size_t i, size_t j) { return j * (j + 1) / 2 + i; }

  // The packed upper triangle of the Gram matrix of all the contexts that are not `listed`.
  DenseSums pairs;
  // The sum of x y.
  DenseSums rewards;
  // The sum of x over the targeted decisions.
  DenseSums targeted;
  ContextList listed;

  // Returns the number of observations.
  double count() const { return pairs.Get(0) + static_cast<double>(listed.size()); }
  // Returns the number of cells in the whole Gram matrix.
  size_t cells() const;
  // Returns the sum of x.
  DenseSums Contexts() const;

  // These add one observation to the Gram matrix, or take it back.
  void Count(Context context);
  void Uncount(Context context);
  // Adds the whole Gram matrix, times `weight`, to `gram`.
  void AddGramTo(DenseSums& gram, double weight) const;
  // Moves the listed contexts into `pairs`.
  void Densify();

  RegressionSums& operator+=(const RegressionSums& other);
  bool operator==(const RegressionSums&) const = default;
};

// The key is the arm number.
using ArmRegressions = SumMap<int, RegressionSums>;

}  // namespace banditd
