#include "server/policy/models/posterior.h"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "absl/container/fixed_array.h"
#include "server/policy/numeric/cube_root.h"
#include "server/policy/numeric/vectorized.h"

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
inline double MeanCubeRoot(double variance) {
  return 1 - (variance < kMaxBiasVariance ? variance : kMaxBiasVariance) * (kThird * kThird);
}

}  // namespace

Posterior::Posterior(const RewardScale& scale, const RateModel& model, const Reshaping& reshaping)
    : origin_(scale.origin), covariance_(model.covariance) {
  assert(reshaping.sharpness > 0 && reshaping.exposure_sharpness > 0);
  arms_.reserve(scale.weights.size());
  for (int arm = 0; arm < std::ssize(scale.weights); ++arm) {
    const double mean = scale.Reward(model.rates[arm]);
    const double log_variance = 1 / covariance_.precisions[arm];
    const double pending_clicks =
        reshaping.pending.empty() ? 0
                                  : reshaping.pending[arm] * scale.weights[arm] * model.rates[arm];
    const double kept = 1 / (1 + pending_clicks * log_variance);
    const double phase = std::min(1.0, model.data_weight[arm] / kFullBonusWeight);
    const auto narrowing = [&](double sharpness) {
      return 1 / (1 + (sharpness - 1) * model.data_weight[arm]);
    };
    arms_.push_back(
        {.centre = origin_ == 0 ? std::cbrt(mean) : mean,
         .bonus = phase * std::sqrt(kept * reshaping.optimism *
                                    std::log1p(reshaping.horizon * kept * log_variance)),
         .narrowing = narrowing(reshaping.sharpness),
         .exposure_variance =
             model.exposure_variances[arm] * narrowing(reshaping.exposure_sharpness)});
  }
}

BANDITD_VECTORIZED void Posterior::FillValues(const Query& query, const double* log_variances,
                                              Normal* values) const {
  const size_t count = query.arms.size();
  absl::FixedArray<Arm, 128> arms(count);
  absl::FixedArray<double, 512> scales(count);
  for (size_t i = 0; i < count; ++i) {
    arms[i] = arms_[query.arms[i]];
    scales[i] = query.Bid(i);
  }
  if (origin_ != 0) {
    for (size_t i = 0; i < count; ++i) {
      const auto [centre, bonus, narrowing, exposure_variance] = arms[i];
      const double level = centre - origin_;
      values[i] = {
          (centre + level * bonus * std::sqrt(log_variances[i])) * scales[i] + query.Offset(i),
          level * std::sqrt(log_variances[i] * narrowing + exposure_variance) * scales[i]};
    }
    return;
  }
  // A cube root cannot be shifted, so an offset becomes the bid that has the same effect on the
  // mean.
  for (size_t i = 0; i < query.offsets.size(); ++i) {
    const double mean = arms[i].centre * arms[i].centre * arms[i].centre;
    scales[i] = std::max(scales[i] + query.offsets[i] / std::max(mean, 1e-100), 0.0);
  }
  const Arm* const arm = arms.data();
  const double* const scale = scales.data();
#pragma omp simd
  for (size_t i = 0; i < count; ++i) {
    const double level = arm[i].centre * RoughCubeRoot(scale[i]);
    const double variance = log_variances[i];
    values[i].mean = level * (MeanCubeRoot(variance + arm[i].exposure_variance) +
                              arm[i].bonus * std::sqrt(variance) * kThird);
    values[i].deviation =
        level * std::sqrt(variance * arm[i].narrowing + arm[i].exposure_variance) * kThird;
  }
}

void Posterior::AddProbabilityBest(const Query& query, double weight,
                                   std::span<double> probabilities) const {
  absl::FixedArray<double, 512> log_variances(query.arms.size());
  if (covariance_.rows.empty()) {
    for (size_t i = 0; i < query.arms.size(); ++i)
      log_variances[i] = 1 / covariance_.precisions[query.arms[i]];
  } else {
    covariance_.Decorrelate(query.arms, log_variances);
  }
  absl::FixedArray<Normal, 512> values(query.arms.size());
  FillValues(query, log_variances.data(), values.data());
  AddWinProbabilities(values, weight, probabilities);
}

double GammaQuantile(double variance, double z) {
  return std::pow(std::max(MeanCubeRoot(variance) + z * std::sqrt(variance) / 3, 0.0), 3);
}

}  // namespace banditd
