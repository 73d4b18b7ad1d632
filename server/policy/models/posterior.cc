#include "server/policy/models/posterior.h"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "absl/container/fixed_array.h"

namespace banditd {
namespace {

// The Wilson-Hilferty mean would turn negative at a variance of 9, so the variance in that term is
// capped. The value is a judgement: it is a Gamma shape of 1/4, where the approximation is poor.
constexpr double kMaxBiasVariance = 4;

Normal CubeRootOfGamma(double root_of_mean, double variance) {
  return {root_of_mean * (1 - std::min(variance, kMaxBiasVariance) / 9),
          root_of_mean * std::sqrt(variance / 9)};
}

}  // namespace

Posterior::Posterior(const RewardScale& scale, RateModel model, double sharpness)
    : origin_(scale.origin), sharpness_(sharpness), model_(std::move(model)) {
  assert(sharpness > 0);
  for (int arm = 0; arm < std::ssize(scale.weights); ++arm) {
    const double mean = scale.Reward(model_.rates[arm]);
    centres_.push_back(origin_ == 0 ? std::cbrt(mean) : mean);
    if (model_.covariance.rows.empty())
      independent_.push_back(PosteriorOf(arm, 1 / model_.covariance.precisions[arm]));
  }
}

Normal Posterior::PosteriorOf(int arm, double log_variance) const {
  const double variance = (log_variance + model_.exposure_variances[arm]) /
                          (1 + (sharpness_ - 1) * model_.data_weight[arm]);
  if (origin_ == 0) return CubeRootOfGamma(centres_[arm], variance);
  return {centres_[arm], (centres_[arm] - origin_) * std::sqrt(variance)};
}

void Posterior::AddProbabilityBest(const Query& query, double weight,
                                   std::span<double> probabilities) const {
  absl::FixedArray<double, 64> variances(independent_.empty() ? query.arms.size() : 0);
  if (independent_.empty()) model_.covariance.Decorrelate(query.arms, variances);
  absl::FixedArray<Normal, 64> values(query.arms.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const double bid = query.Bid(i);
    // std::pow() is used because std::cbrt() takes twice as long.
    const double scale = origin_ == 0 && bid != 1 ? std::pow(bid, 1.0 / 3) : bid;
    const Normal posterior = independent_.empty() ? PosteriorOf(query.arms[i], variances[i])
                                                  : independent_[query.arms[i]];
    values[i] = {posterior.mean * scale, posterior.deviation * scale};
  }
  AddWinProbabilities(values, weight, probabilities);
}

double GammaQuantile(double variance, double z) {
  const Normal root = CubeRootOfGamma(1, variance);
  return std::pow(std::max(root.mean + z * root.deviation, 0.0), 3);
}

}  // namespace banditd
