#include "server/policy/statistics/context_sums.h"

#include <set>

namespace banditd {
namespace {

// The size is a judgement. It gives each of 16 ranges at least 8 values; a larger sample would find
// better quantiles, but the feature counts as missing until the sample is complete.
constexpr size_t kSampleSize = 128;
// A sample of this size with exactly two distinct values is taken to be from a binary feature, and
// is complete. The size is a judgement: a smaller one would more often overlook a third value.
constexpr size_t kBinarySampleSize = 24;
// A period's sums can be large, so a commit, which covers 100 ms, should have only one or two.
constexpr Millis kMinPeriodWidth = 128;

}  // namespace

bool NumberSample::complete() const {
  return values.size() >= kSampleSize ||
         (values.size() == kBinarySampleSize && std::set(values.begin(), values.end()).size() == 2);
}

void NumberSample::Add(double value) {
  if (!complete()) values.push_back(value);
}

NumberSample& NumberSample::operator+=(const NumberSample& other) {
  for (const double value : other.values) Add(value);
  return *this;
}

RegressionSums& ContextSums::At(Millis time, int arm) {
  return history.At(time & -kMinPeriodWidth, time | (kMinPeriodWidth - 1)).arms[arm];
}

ArmRegressions ContextSums::Total() const {
  ArmRegressions total;
  for (const auto& period : history.periods()) total += period.arms;
  total.ForEach([](int /*arm*/, RegressionSums& sums) { sums.Densify(); });
  return total;
}

ContextSums& ContextSums::operator+=(const ContextSums& other) {
  history += other.history;
  samples += other.samples;
  return *this;
}

}  // namespace banditd
