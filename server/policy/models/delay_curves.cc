#include "server/policy/models/delay_curves.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

namespace banditd {

namespace {

// The shapes are the exponential, and log-logistic ones with these exponents: one has a heavy tail,
// and the other a lag before its first rewards.
constexpr int kShapes = 3;
constexpr double kHeavyExponent = 1;
constexpr double kLaggedExponent = 3;
// Curves more than this many buckets faster than the typical delay are left out, to save time.
constexpr int kFasterScales = 14;
// Every share is at least this, so that one stray delay rules out no curve entirely.
constexpr double kMinShare = 1e-9;

// A curve counts as this many rewards against the observed delays. It is a judgement between noise
// and the error of a wrong shape.
constexpr float kCurveWeight = 200;
// The ratio of observed to expected rewards is carried forward into the tail. It forgets
// kRatioDecay of its past in each bucket, starts as kRatioWeight rewards at a ratio of 1, and is at
// most kMaxRatio. These are judgements.
constexpr float kRatioDecay = 0.5;
constexpr float kRatioWeight = 10;
constexpr float kMaxRatio = 2;

double Survival(int shape, double delay_over_scale) {
  if (shape == 0) return std::exp(-delay_over_scale);
  return 1 / (1 + std::pow(delay_over_scale, shape == 1 ? kHeavyExponent : kLaggedExponent));
}

struct Table {
  Table() : shares(kDelayBuckets * kShapes, kDelayBuckets) {
    for (int row = 0; row < shares.rows(); ++row) {
      const double scale = BucketBegin(row / kShapes + 1);
      double survival = 1;
      for (int bucket = 0; bucket < kDelayBuckets; ++bucket) {
        const double next = Survival(row % kShapes, BucketBegin(bucket + 1) / scale);
        shares(row, bucket) = static_cast<float>(std::exchange(survival, next) - next + kMinShare);
      }
    }
    log_shares = shares.array().log();
  }

  Eigen::MatrixXf shares;
  Eigen::MatrixXf log_shares;
};

}  // namespace

DelayCurves::DelayCurves(int buckets, int typical_bucket)
    : first_scale_(std::max(0, typical_bucket - kFasterScales)) {
  assert(typical_bucket < buckets && buckets <= kDelayBuckets);
  static const Table& table = *new Table;
  const int first = first_scale_ * kShapes;
  const int rows = buckets * kShapes - first;
  // A reward after the window is never counted, so each curve is conditional on coming within it.
  const Eigen::ArrayXf within = table.shares.block(first, 0, rows, buckets).rowwise().sum();
  shares_ = table.shares.block(first, 0, rows, buckets).array().colwise() * within.inverse().eval();
  log_shares_ =
      table.log_shares.block(first, 0, rows, buckets).array().colwise() - within.log().eval();
}

Eigen::ArrayXf DelayCurves::Scales() const {
  Eigen::ArrayXf scales(shares_.rows());
  for (int row = 0; row < scales.size(); ++row) {
    const int bucket = first_scale_ + row / kShapes + 1;
    scales[row] = static_cast<float>(bucket);
  }
  return scales;
}

// Each bucket's rate of rewards has a Gamma prior around the curve, as in a Dirichlet process:
//   share = (count + kCurveWeight * curve * ratio) / (rate * at_risk + kCurveWeight)
ByBucket CorrectCurve(const ByBucket& curve, const ByBucket& counts, const ByBucket& at_risk) {
  const float exposure = curve.dot(at_risk);
  const float rate = exposure > 0 ? counts.sum() / exposure : 0;
  ByBucket corrected(curve.size());
  float observed = 0;
  float expected = 0;
  for (Eigen::Index k = 0; k < curve.size(); ++k) {
    if (at_risk[k] > 0) {
      observed = kRatioDecay * observed + counts[k];
      expected = kRatioDecay * expected + rate * curve[k] * at_risk[k];
    }
    const float ratio = std::min(kMaxRatio, (observed + kRatioWeight) / (expected + kRatioWeight));
    corrected[k] =
        (counts[k] + kCurveWeight * curve[k] * ratio) / (rate * at_risk[k] + kCurveWeight);
  }
  return corrected / corrected.sum();
}

int MedianBucket(const ByBucket& curve) {
  float remaining = curve.sum() / 2;
  int bucket = 0;
  while (bucket + 1 < curve.size() && (remaining -= curve[bucket]) > 0) ++bucket;
  return bucket;
}

}  // namespace banditd
