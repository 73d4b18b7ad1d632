#include "server/policy/models/traffic_quality.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace banditd {

namespace {

// These are the standard deviations that the quality may have, all equally likely beforehand.
constexpr std::array kDeviations{0.03, 0.1, 0.2, 0.4, 0.8};
// The two estimates of a rate differ by chance with at least this share of the pooled one's
// variance. It is a judgement that covers the error of the approximation.
constexpr double kMinNoiseShare = 0.15;

}  // namespace

// The pooled estimate is the efficient one, so the variance of its difference from the other is the
// difference of their variances. Both are for a log rate less the mean log rate. Each series is
// taken as independent, with its marginal variance, so arms that barely meet give no evidence of
// being alike.
double EstimateQualityVariance(const RateModel& model) {
  const RateCovariance& covariance = model.covariance;
  Eigen::VectorXd shares = Eigen::VectorXd::Zero(covariance.core.rows());
  for (int s = 0; s < std::ssize(model.rates); ++s) {
    if (covariance.InCore(s)) shares[covariance.rows[s]] = 1 / covariance.floors[s];
  }
  shares /= shares.sum();
  const Eigen::VectorXd with_mean = covariance.core * shares;
  const double of_mean = shares.dot(with_mean);

  using Grid = Eigen::Array<double, kDeviations.size(), 1>;
  const Grid variances = Eigen::Map<const Grid>(kDeviations.data()).square();
  Grid deviances = Grid::Zero();
  for (int s = 0; s < std::ssize(model.rates); ++s) {
    if (!covariance.InCore(s) || model.traffic_quality[s] == 1) continue;
    const int row = covariance.rows[s];
    const double rest = 1 - shares[row];
    const double pooled = covariance.floors[s] * rest;
    const double noise = std::max(covariance.core(row, row) - 2 * with_mean[row] + of_mean - pooled,
                                  kMinNoiseShare * pooled);
    const Grid total = noise + variances * std::pow(rest * model.data_weight[s], 2);
    // A series with most of the clicks defines the mean, and so says little of its own.
    deviances += rest * (std::pow(std::log(model.traffic_quality[s]), 2) / total + total.log());
  }
  const Grid weights = ((deviances.minCoeff() - deviances) / 2).exp();
  return (weights * variances).sum() / weights.sum();
}

}  // namespace banditd
