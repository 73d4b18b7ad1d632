#include "server/policy/statistics/regression_sums.h"

#include <cassert>

namespace banditd {

void DenseSums::Add(const DenseSums& other, double weight) {
  Grow(other.values.size());
  for (size_t i = 0; i < other.values.size(); ++i) values[i] += weight * other.values[i];
}

void DenseSums::Add(Context context, double weight) {
  assert(!context.empty() && std::ranges::is_sorted(context));
  Grow(context.back() + 1);
  for (const uint16_t dimension : context) values[dimension] += weight;
}

DenseSums& DenseSums::operator+=(const DenseSums& other) {
  Add(other, 1);
  return *this;
}

void RegressionSums::Count(Context context) {
  assert(!context.empty() && std::ranges::is_sorted(context));
  pairs.Grow(Pair(context.back(), context.back()) + 1);
  for (size_t j = 0; j < context.size(); ++j) {
    double* const row = &pairs.values[Pair(0, context[j])];
    for (size_t i = 0; i <= j; ++i) ++row[context[i]];
  }
}

DenseSums RegressionSums::Contexts() const {
  DenseSums contexts;
  for (size_t d = 0; Pair(0, d) < pairs.values.size(); ++d)
    contexts.values.push_back(pairs.Get(Pair(0, d)));
  return contexts;
}

RegressionSums& RegressionSums::operator+=(const RegressionSums& other) {
  pairs += other.pairs;
  rewards += other.rewards;
  targeted += other.targeted;
  return *this;
}

}  // namespace banditd
