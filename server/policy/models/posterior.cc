#include "server/policy/models/posterior.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include "absl/container/fixed_array.h"
#include "server/policy/numeric/cube_root.h"

namespace banditd {
namespace {

// The Wilson-Hilferty mean would turn negative at a variance of 9, so the variance in that term is
// capped. The value is a judgement: it is a Gamma shape of 1/4, where the approximation is poor.
constexpr double kMaxBiasVariance = 4;

// The bonus is phased in up to this data weight, about one click's worth. An arm that is never
// shown learns nothing from traffic, and would otherwise keep the greatest bonus for good.
constexpr double kFullBonusWeight = 0.05;

// Multiplying by this is faster than dividing.
constexpr double kThird = 1.0 / 3;

// Returns the mean of the cube root of a Gamma variable whose mean is 1.
double MeanCubeRoot(double variance) {
  return 1 - std::min(variance, kMaxBiasVariance) * (kThird * kThird);
}

}  // namespace

Posterior::Posterior(const RewardScale& scale, RateModel model, const Reshaping& reshaping)
    : origin_(scale.origin), model_(std::move(model)) {
  assert(reshaping.sharpness > 0 && reshaping.exposure_sharpness > 0);
  for (int arm = 0; arm < std::ssize(scale.weights); ++arm) {
    const double mean = scale.Reward(model_.rates[arm]);
    const double log_variance = 1 / model_.covariance.precisions[arm];
    centres_.push_back(origin_ == 0 ? std::cbrt(mean) : mean);
    const double pending_clicks =
        reshaping.pending.empty() ? 0
                                  : reshaping.pending[arm] * scale.weights[arm] * model_.rates[arm];
    const double kept = 1 / (1 + pending_clicks * log_variance);
    const double phase = std::min(1.0, model_.data_weight[arm] / kFullBonusWeight);
    bonuses_.push_back(phase * std::sqrt(kept * reshaping.optimism *
                                         std::log1p(reshaping.horizon * kept * log_variance)));
    const auto narrowing = [&](double sharpness) {
      return 1 / (1 + (sharpness - 1) * model_.data_weight[arm]);
    };
    sharpened_.push_back(
        {narrowing(reshaping.sharpness),
         model_.exposure_variances[arm] * narrowing(reshaping.exposure_sharpness)});
    if (model_.covariance.rows.empty()) independent_.push_back(PosteriorOf(arm, log_variance));
  }
}

Normal Posterior::PosteriorOf(int arm, double log_variance) const {
  const auto [narrowing, of_exposure] = sharpened_[arm];
  const double deviation = std::sqrt(log_variance * narrowing + of_exposure);
  const double bonus = bonuses_[arm] * std::sqrt(log_variance);
  const double level = centres_[arm] - origin_;
  if (origin_ != 0) return {centres_[arm] + level * bonus, level * deviation};
  return {level * (MeanCubeRoot(log_variance + of_exposure) + bonus * kThird),
          level * deviation * kThird};
}

void Posterior::AddProbabilityBest(const Query& query, double weight,
                                   std::span<double> probabilities) const {
  absl::FixedArray<double, 64> variances(independent_.empty() ? query.arms.size() : 0);
  if (independent_.empty()) model_.covariance.Decorrelate(query.arms, variances);
  absl::FixedArray<Normal, 64> values(query.arms.size());
  for (size_t i = 0; i < values.size(); ++i) {
    double scale = query.Bid(i);
    double shift = query.Offset(i);
    // A cube root cannot be shifted, so there the offset becomes the bid that has the same effect
    // on the mean.
    if (origin_ == 0) {
      const double root = centres_[query.arms[i]];
      if (shift != 0)
        scale =
            std::max(scale + std::exchange(shift, 0) / std::max(root * root * root, 1e-100), 0.0);
      if (!query.bids.empty()) scale = RoughCubeRoot(scale);
    }
    const Normal posterior = independent_.empty() ? PosteriorOf(query.arms[i], variances[i])
                                                  : independent_[query.arms[i]];
    values[i] = {posterior.mean * scale + shift, posterior.deviation * scale};
  }
  AddWinProbabilities(values, weight, probabilities);
}

double GammaQuantile(double variance, double z) {
  return std::pow(std::max(MeanCubeRoot(variance) + z * std::sqrt(variance) / 3, 0.0), 3);
}

}  // namespace banditd
