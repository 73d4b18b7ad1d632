#pragma once

#include <Eigen/Core>

#include "server/policy/statistics/delays.h"

namespace banditd {

// A distribution of delays as the share of rewards in each bucket, or any other value by bucket.
using ByBucket = Eigen::VectorXf;

// A family of smooth delay curves: three shapes, at scales half an octave apart. It supplies what
// the rewards so far cannot show, which is the tail beyond the oldest selection.
class DelayCurves {
 public:
  // The curves cover the first `buckets` buckets. None is much faster than `typical_bucket`.
  DelayCurves(int buckets, int typical_bucket);

  // Returns the bucket in which each curve has its scale.
  Eigen::ArrayXf Scales() const;
  // Returns each curve's exposure: the selections, weighted by the share of their rewards that are
  // due. `at_risk` holds the selections that are old enough to have shown each delay.
  Eigen::ArrayXf Exposures(const ByBucket& at_risk) const { return (shares_ * at_risk).array(); }
  // Returns the log likelihood of the delays under each curve, before allowing for censoring.
  Eigen::ArrayXf LogLikelihoods(const ByBucket& counts) const {
    return (log_shares_ * counts).array();
  }
  // Returns the sum of the curves, each times its weight.
  ByBucket Mix(const Eigen::ArrayXf& weights) const {
    return shares_.transpose() * weights.matrix();
  }

 private:
  int first_scale_;
  // These have a row for each curve and a column for each bucket.
  Eigen::MatrixXf shares_;
  Eigen::MatrixXf log_shares_;
};

// Returns `curve` moved towards the observed delays wherever they are numerous, so that a shape
// outside the family is still learned. The shares sum to 1.
ByBucket CorrectCurve(const ByBucket& curve, const ByBucket& counts, const ByBucket& at_risk);

// Returns the bucket that holds the median.
int MedianBucket(const ByBucket& curve);

}  // namespace banditd
