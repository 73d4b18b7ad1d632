// A hierarchical Bayesian linear model (after Lindley and Smith, 1972) of an arm's reward in the
// one-hot context x. In units of the mean reward,
//   reward ~ Normal(x' coefficients[arm], residual_variance)
//   coefficients[arm] ~ Normal(shared, inverse(arm_precision))
//   shared ~ Normal((1, 0, 0, ...), inverse(shared_precision))
// The residual variance and each feature's part of arm_precision are estimated from the data. A
// feature's effects average zero over the traffic, so a missing feature adds nothing.
//
// One weak case is features that matter only in combination; give the combination as a feature.
#pragma once

#include <span>
#include <vector>

#include "server/policy/numeric/normal.h"
#include "server/policy/numeric/win_probabilities.h"
#include "server/policy/plan.h"

namespace banditd {

// The constructor fits the model. It is immutable after that, so any thread may call it.
class LinearModel {
 public:
  // `sums` may be weighted, and must list no contexts. With `first`, a fit to the same rewards, it
  // keeps that fit's residual variance.
  LinearModel(const PolicyInput& input, const ArmRegressions& sums,
              const LinearModel* first = nullptr);

  // Sets means[i] to the posterior mean reward of arms[i], which is x' coefficients[arm].
  void PredictMeans(Context context, std::span<const int> arms, std::span<double> means) const;
  // Also gives the variance x' covariance[arm] x. It is conditional on the shared effects, whose
  // uncertainty largely cancels when arms are compared. `arms` must be in ascending order.
  void Predict(Context context, std::span<const int> arms, std::span<Normal> posteriors) const;

  // Returns the arm's mean prediction over some contexts, given their sum.
  double PredictMean(int arm, const DenseSums& contexts) const;
  // Returns the posterior of the arm's mean over `contexts` less its mean over `others`, leaving
  // out the effects that all arms share, and that of being served alone.
  Normal OwnContrast(int arm, const DenseSums& contexts, const DenseSums& others) const;

  // Returns a predicted mean's distance from the origin. A linear prediction can be below it, so
  // the result has a small positive floor.
  double FromOrigin(double mean) const;
  double origin() const { return origin_; }

 private:
  class Fitter;

  int arms_;
  // A reward is origin_ + scale_ * the fitted value.
  double origin_ = 0;
  double scale_ = 1;
  // This maps a dimension to its column of the design matrix, or to -1. A range that has not been
  // seen uses the column of the seen range below it, or else that of the lowest seen range.
  std::vector<int> column_of_dimension_;
  // These are indexed by [column][arm] and by [pair of columns][arm]. Covariances off the diagonal
  // are stored doubled, so that a quadratic form is a plain sum.
  std::vector<double> coefficients_;
  std::vector<float> covariances_;
  // This is in the units of the rewards.
  double residual_variance_ = 0;
  // This is indexed by column.
  std::vector<double> shared_;
};

}  // namespace banditd
