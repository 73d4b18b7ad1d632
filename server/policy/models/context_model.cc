#include "server/policy/models/context_model.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "absl/container/fixed_array.h"
#include "server/policy/models/epochs.h"

namespace banditd {

namespace {

// An arm's contexts from before a change point count as at most this many clicks. It is a
// judgement: they still suggest where the arm does well, and new data soon outweigh them.
constexpr double kMaxClicksBeforeChange = 30;

std::vector<double> Levels(const LinearModel& model, int arms) {
  std::vector<int> all(arms);
  std::iota(all.begin(), all.end(), 0);
  std::vector<double> levels(arms);
  model.PredictMeans({}, all, levels);
  for (double& level : levels) level = model.FromOrigin(level);
  return levels;
}

}  // namespace

ContextModel::ContextModel(const PolicyInput& input, const DelayModel& delays,
                           BaseRatePrior base_rate_prior) {
  const Epochs epochs(input.statistics);
  const bool is_score = input.experiment.reward().kind() == v1::Reward::SCORE;
  const auto observed = [&](int arm, size_t period) {
    return is_score ? 1 : delays.Observed(arm, period);
  };
  LinearModel first(input, epochs.Sum([&](int arm, size_t period) {
    return Epochs::Weight{1, observed(arm, period)};
  }));
  levels_ = Levels(first, input.arms);

  Observations observations = Observations::From(
      input, delays, epochs.Factors(first, levels_, std::mem_fn(&RegressionSums::Contexts)));
  ChangePointFit fit = FitWithChangePoints(observations, input.active, base_rate_prior);
  comebacks_ = std::make_unique<Comebacks>(observations, fit, input.active, TypicalBids::Of(input));

  const RateModel& rates = fit.model;
  // Without wins, targeted arms were served alone, which the linear model allows for itself.
  const auto quality = [&](int series) {
    return observations.wins.empty() ? 1 : rates.traffic_quality[series];
  };
  if (observations.periods() > 0 &&
      (!rates.covariance.rows.empty() || !observations.splits.empty())) {
    const ArmRegressions corrected = epochs.Sum([&](int arm, size_t history_period) {
      const size_t period = observations.PeriodOf(history_period);
      const int series = observations.SeriesOf(arm, period);
      return Epochs::Weight{
          series == arm ? 1
                        : std::min(1.0, kMaxClicksBeforeChange * rates.covariance.floors[series]),
          observed(arm, history_period) * rates.base[period] * quality(series) *
              rates.rates[series] / rates.rates[arm]};
    });
    linear_ = std::make_unique<LinearModel>(input, corrected, &first);
    levels_ = Levels(*linear_, input.arms);
  } else {
    linear_ = std::make_unique<LinearModel>(std::move(first));
  }
  is_linear_ =
      rates.covariance.rows.empty() &&
      std::ranges::all_of(rates.exposure_variances, [](double variance) { return variance == 0; });
  hypotheses_ = MixChangePoints(std::move(observations), std::move(fit), base_rate_prior);
}

// The linear model has been fitted under the first hypothesis, as if all its clicks were
// comparable. So another hypothesis scales the mean by the ratio of their rates, and any adds the
// variance of its log rate beyond that floor.
void ContextModel::Adjust(const RateModel& rates, std::span<const int> arms,
                          std::span<Normal> posteriors) const {
  const RateModel& fitted = hypotheses_.front().model;
  if (is_linear_ && &rates == &fitted) return;
  absl::FixedArray<double, 64> variances(arms.size());
  rates.covariance.Decorrelate(arms, variances);
  for (size_t i = 0; i < arms.size(); ++i) {
    const int arm = arms[i];
    const double ratio = rates.rates[arm] / fitted.rates[arm];
    const double mean = (posteriors[i].mean - linear_->origin()) * ratio;
    const double excess =
        std::max(0.0, variances[i] - fitted.covariance.floors[arm]) + rates.exposure_variances[arm];
    posteriors[i] = {
        linear_->origin() + mean,
        std::sqrt(posteriors[i].deviation * posteriors[i].deviation + mean * mean * excess)};
  }
}

void ContextModel::Predict(Context context, std::span<const int> arms,
                           std::span<Normal> posteriors) const {
  linear_->Predict(context, arms, posteriors);
  Adjust(hypotheses_.front().model, arms, posteriors);
}

int ContextModel::AddProbabilityBest(const Query& query, double sharpness,
                                     std::span<double> probabilities) const {
  absl::FixedArray<Normal, 64> predicted(query.arms.size());
  linear_->Predict(query.context, query.arms, predicted);
  const double narrowing = 1 / std::sqrt(sharpness);
  int leader = kNoArm;
  for (const RateHypothesis& hypothesis : hypotheses_) {
    absl::FixedArray<Normal, 64> values = predicted;
    Adjust(hypothesis.model, query.arms, values);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = {values[i].mean * query.Bid(i) + query.Offset(i),
                   values[i].deviation * query.Bid(i) * narrowing};
    AddWinProbabilities(values, hypothesis.probability, probabilities);
    if (leader == kNoArm)
      leader = query.arms[std::ranges::max_element(values, {}, &Normal::mean) - values.begin()];
  }
  return leader;
}

// Each weight is divided by that of the arm with the best mean, which is the same whichever arm was
// drawn.
void ContextModel::WeighRivals(const Query& query, int drawn, ArmShares& rivals) const {
  if (rivals.empty()) return;
  absl::FixedArray<double, 64> means(query.arms.size());
  linear_->PredictMeans(query.context, query.arms, means);
  const auto suitability = [&](size_t i) {
    return linear_->FromOrigin(means[i]) / levels_[query.arms[i]];
  };
  const double reference = suitability(std::ranges::max_element(means) - means.begin());
  rivals.push_back(ArmShare::Of(drawn, 1));
  for (ArmShare& rival : rivals) {
    const size_t i = std::ranges::lower_bound(query.arms, int{rival.arm}) - query.arms.begin();
    rival = ArmShare::Of(rival.arm, rival.share() * suitability(i) / reference);
  }
}

}  // namespace banditd
