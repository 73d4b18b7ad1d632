#include "server/policy/delays.h"

#include <algorithm>
#include <bit>

namespace banditd {
namespace {

// A round trip on a local network.
constexpr Millis kImmediate = 4;

// A bucket that few selections are old enough to have reached would give a wild estimate.
constexpr double kLeastExposure = 0.05;

// Buckets 1, 2, 3, 4, 5... begin at 4, 6, 8, 12, 16... ms.
double BucketBegin(int bucket) {
  return static_cast<double>(Millis{bucket % 2 == 1 ? 4 : 6} << ((bucket - 1) / 2));
}

// The share of a bucket, other than 0, that lies within `age`.
double Reached(int bucket, double age) {
  const double begin = BucketBegin(bucket);
  return std::clamp((age - begin) / (BucketBegin(bucket + 1) - begin), 0.0, 1.0);
}

}  // namespace

int DelayBucket(Millis delay) {
  if (delay < kImmediate) return 0;
  const int octave = static_cast<int>(std::bit_width(static_cast<uint64_t>(delay))) - 3;
  return 2 * octave + 1 + static_cast<int>((delay >> (octave + 1)) & 1);
}

std::vector<double> Maturity(const History& history, const Delays& delays, Millis now, int arm) {
  const std::vector<Period>& periods = history.periods();
  std::vector<double> maturity(periods.size(), 1);
  if (periods.empty() || delays.empty() || delays.back().first == 0) return maturity;

  // older[i] is the number of selections in the periods before i.
  std::vector<double> older(periods.size() + 1);
  for (size_t i = 0; i < periods.size(); ++i) {
    const Sums sums = arm == kNoArm ? periods[i].arms.Total() : periods[i].arms.Get(arm);
    older[i + 1] = older[i] + static_cast<double>(sums.selections);
  }
  if (older.back() == 0) return maturity;
  const auto age = [&](size_t i) { return static_cast<double>(now - periods[i].middle()); };

  // A bucket's rate is its rewards over the selections old enough to have reached it. Periods from
  // `young` on have not passed all of the bucket; `passed` sums the rates of the buckets so far.
  double passed = 0;
  size_t young = periods.size();
  for (const auto& [bucket, count] : delays) {
    if (bucket == 0) {
      passed = static_cast<double>(count) / older.back();
      continue;
    }
    const size_t was_young = young;
    while (young > 0 && Reached(bucket, age(young - 1)) < 1) --young;
    double exposure = older[young];
    for (size_t i = young; i < was_young; ++i) {
      exposure += (older[i + 1] - older[i]) * Reached(bucket, age(i));
    }
    // Periods that ended inside an earlier bucket have their final value already.
    const double rate =
        static_cast<double>(count) / std::max(exposure, kLeastExposure * older.back());
    for (size_t i = young; i < was_young; ++i) {
      maturity[i] = passed + rate * Reached(bucket, age(i));
    }
    passed += rate;
  }
  std::fill_n(maturity.begin(), young, passed);

  const double oldest = maturity.front();
  for (double& share : maturity) share = oldest > 0 ? share / oldest : 1;
  return maturity;
}

std::vector<double> PendingSelections(const History& history, const std::vector<double>& maturity,
                                      int arms) {
  std::vector<double> pending(arms);
  for (size_t i = 0; i < maturity.size(); ++i) {
    if (maturity[i] == 1) continue;
    for (const auto& [arm, sums] : history.periods()[i].arms) {
      pending[arm] += static_cast<double>(sums.selections) * (1 - maturity[i]);
    }
  }
  return pending;
}

}  // namespace banditd
