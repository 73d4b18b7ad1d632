#include "server/policy/statistics/regression_sums.h"

#include <cassert>

namespace banditd {
namespace {

// A matrix of this size, 32 KB, costs a commit less than the rest of its work, so it has no list.
constexpr size_t kSmallCells = 4096;
// Encoding, decoding and adding a cell take about as long as this many increments.
constexpr size_t kIncrementsPerCell = 8;

void AddOuterProduct(Context context, double weight, DenseSums& gram) {
  gram.Grow(RegressionSums::Pair(0, context.back() + 1));
  for (size_t j = 0; j < context.size(); ++j) {
    double* const row = &gram.values[RegressionSums::Pair(0, context[j])];
    for (size_t i = 0; i <= j; ++i) row[context[i]] += weight;
  }
}

// Returns whether the matrix is the cheaper form, in bytes or in time.
bool PrefersDense(const RegressionSums& sums) {
  const size_t entries = sums.listed.dimensions().size();
  if (entries == 0) return false;
  const size_t cells = sums.cells();
  const size_t increments = entries * entries / sums.listed.size() / 2;
  return sums.pairs.values.size() > kSmallCells || entries > cells ||
         increments > kIncrementsPerCell * cells;
}

}  // namespace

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

void ContextList::Add(Context context) {
  dimensions_.insert(dimensions_.end(), context.begin(), context.end());
  ++size_;
  max_dimension_ = std::max(max_dimension_, context.back());
}

ContextList& ContextList::operator+=(const ContextList& other) {
  other.ForEach([&](Context context) { Add(context); });
  return *this;
}

size_t RegressionSums::cells() const {
  return std::max(pairs.values.size(),
                  listed.size() == 0 ? 0 : Pair(0, listed.max_dimension() + 1));
}

DenseSums RegressionSums::Contexts() const {
  DenseSums contexts;
  for (size_t d = 0; Pair(0, d) < pairs.values.size(); ++d)
    contexts.values.push_back(pairs.Get(Pair(0, d)));
  listed.ForEach([&](Context context) { contexts.Add(context, 1); });
  return contexts;
}

void RegressionSums::Count(Context context) {
  assert(!context.empty() && context.front() == 0 && std::ranges::is_sorted(context));
  if (Pair(0, context.back() + 1) <= std::max(kSmallCells, pairs.values.size()))
    return AddOuterProduct(context, 1, pairs);
  listed.Add(context);
  if (PrefersDense(*this)) Densify();
}

void RegressionSums::Uncount(Context context) {
  AddOuterProduct(context, -1, pairs);
  if (PrefersDense(*this)) Densify();
}

void RegressionSums::AddGramTo(DenseSums& gram, double weight) const {
  gram.Add(pairs, weight);
  listed.ForEach([&](Context context) { AddOuterProduct(context, weight, gram); });
}

void RegressionSums::Densify() {
  pairs.Grow(cells());
  std::exchange(listed, {}).ForEach([&](Context context) { AddOuterProduct(context, 1, pairs); });
}

RegressionSums& RegressionSums::operator+=(const RegressionSums& other) {
  pairs += other.pairs;
  rewards += other.rewards;
  targeted += other.targeted;
  listed += other.listed;
  if (PrefersDense(*this)) Densify();
  return *this;
}

}  // namespace banditd
