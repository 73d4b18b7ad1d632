#include "server/policy/models/interaction.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>

#include "server/policy/numeric/tiny.h"

namespace banditd {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;

// This is the grid of the interaction's standard deviations, whose first value is the spike. It is
// among the values chosen on the contextual benchmarks, which docs/measurements.md lists.
constexpr std::array kInteractionSds{0.002, 0.04, 0.08, 0.16, 0.32, 0.64, 1.3};
// This is the prior expected number of features that interact with the arms. A higher value finds
// an interaction sooner, but explores more on useless features. It was chosen on the same
// benchmarks.
constexpr double kExpectedRelevantFeatures = 0.5;
// One sweep is exact for a balanced table. This number is a judgement of time against accuracy on
// unbalanced ones.
constexpr int kBackfittingSweeps = 6;
// ExcessCategoryVariance() puts down to chance kNullMargin standard deviations of its chi-square
// statistic, plus kMultiplicityPenalty * log(features). Both are judgements that trade missed
// effects against exploring on noise.
constexpr double kNullMargin = 3;
constexpr double kMultiplicityPenalty = 3;

// Returns -2 log of the restricted (REML) likelihood, up to a constant, of the two-way model
//   means(arm, category) ~ Normal(arm effect + category effect, 1 / weights)
//   1 / weights = variance + residual_variance / counts
// The main effects are fitted by backfitting.
double Deviance(const ArrayXXd& counts, const ArrayXXd& means, double residual_variance,
                double variance) {
  const ArrayXXd inflation = 1 + counts * (variance / residual_variance);
  const ArrayXXd weights = counts / inflation / residual_variance;
  const ArrayXd by_arm = weights.rowwise().sum() + kTiny;
  const ArrayXd by_category = weights.colwise().sum().transpose() + kTiny;
  ArrayXXd residuals = means;
  for (int sweep = 0; sweep < kBackfittingSweeps; ++sweep) {
    residuals.colwise() -= ((weights * residuals).rowwise().sum() / by_arm).eval();
    residuals.rowwise() -= ((weights * residuals).colwise().sum() / by_category.transpose()).eval();
  }
  // The last three terms approximate the log determinant that allows for the fitted main effects.
  return (weights * residuals.square()).sum() + inflation.log().sum() + by_arm.log().sum() +
         by_category.log().sum() - std::log(by_arm.sum());
}

// Returns a conservative moment estimate of the variance between categories within arms, whether
// the arms share that effect or not. It is a one-way analysis of variance with the project's own
// margin:
//   max(0, between_squares - null_bound * residual_variance) / total count
double ExcessCategoryVariance(const ArrayXXd& counts, const ArrayXXd& means,
                              double residual_variance, int features) {
  const ArrayXd arm_means = (counts * means).rowwise().sum() / counts.rowwise().sum().max(kTiny);
  const double between_squares = (counts * (means.colwise() - arm_means).square()).sum();
  const auto degrees_of_freedom =
      static_cast<double>(((counts > 0).rowwise().count() - 1).max(0).sum());
  const double null_bound = degrees_of_freedom + kNullMargin * std::sqrt(2 * degrees_of_freedom) +
                            kMultiplicityPenalty * std::log(features);
  return std::max(0.0, between_squares - null_bound * residual_variance) /
         std::max(counts.sum(), 1.0);
}

}  // namespace

double EstimateInteractionVariance(const ArrayXXd& counts, const ArrayXXd& sums,
                                   double residual_variance, int features) {
  assert(counts.rows() == sums.rows() && counts.cols() == sums.cols());
  assert(residual_variance > 0 && features > 0);
  const double inclusion_probability = kExpectedRelevantFeatures / features;
  const ArrayXXd means = sums / counts.max(kTiny);
  ArrayXd log_posteriors(kInteractionSds.size());
  const ArrayXd variances =
      Eigen::Map<const ArrayXd>(kInteractionSds.data(), kInteractionSds.size()).square();
  for (Eigen::Index i = 0; i < variances.size(); ++i) {
    // Each standard deviation in the slab has half the prior probability of the one before it.
    const double prior = i == 0 ? 1 - inclusion_probability
                                : inclusion_probability * std::exp2(-static_cast<double>(i));
    log_posteriors[i] =
        std::log(prior) - Deviance(counts, means, residual_variance, variances[i]) / 2;
  }
  const ArrayXd weights = (log_posteriors - log_posteriors.maxCoeff()).exp();
  // When one arm has nearly all the traffic, the table cannot tell an interaction from a shared
  // effect. Only exploration can, so a feature with a clear effect is never shrunk away.
  return std::max((weights * variances).sum() / weights.sum(),
                  ExcessCategoryVariance(counts, means, residual_variance, features));
}

}  // namespace banditd
