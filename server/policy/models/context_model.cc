#include "server/policy/models/context_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/container/fixed_array.h"
#include "absl/functional/function_ref.h"

namespace banditd {

namespace {

// A linear prediction can be negative, so it is taken as at least this share of the mean reward.
constexpr double kMinPrediction = 0.05;
// An arm's contexts from before a change point count as at most this many clicks. It is a
// judgement: they still suggest where the arm does well, and new data soon outweigh them.
constexpr double kMaxClicksBeforeChange = 30;

// The two histories have periods of their own. An epoch is a period of the history of contexts, and
// is taken to last until the next one that has counted a context.
class Epochs {
 public:
  // How much of an epoch's data for an arm counts, and the factor on its exposure.
  struct Weight {
    double kept = 1;
    double exposure = 1;
  };
  using WeightOf = absl::FunctionRef<Weight(int arm, size_t period)>;

  explicit Epochs(const Statistics& statistics)
      : periods_(statistics.history.periods()),
        epochs_(statistics.context.history.periods()),
        overlaps_(epochs_.size()) {
    size_t end = periods_.size();
    for (size_t e = epochs_.size(); e-- > 0;) {
      const size_t begin = std::ranges::lower_bound(periods_, epochs_[e].first, {}, &Period::last) -
                           periods_.begin();
      const size_t inside =
          std::ranges::upper_bound(periods_, epochs_[e].last, {}, &Period::first) -
          periods_.begin();
      overlaps_[e] = {begin, std::max(end, inside)};
      if (std::ranges::any_of(epochs_[e].arms,
                              [](const auto& entry) { return entry.second.count() > 0; }))
        end = begin;
    }
  }

  // Returns the sum of the epochs, each with the mean weight of the arm's selections in it.
  ArmRegressions Sum(WeightOf weight_of) const {
    ArmRegressions total;
    for (size_t e = 0; e < epochs_.size(); ++e) {
      for (const auto& [arm, sums] : epochs_[e].arms) {
        const Weight weight = MeanWeight(e, arm, weight_of);
        total[arm].pairs.Add(sums.pairs, weight.kept * weight.exposure);
        total[arm].rewards.Add(sums.rewards, weight.kept);
      }
    }
    return total;
  }

  // Returns a table of each arm's mean prediction from the origin, with a column for each period.
  // It is NaN where the arm has no context.
  Eigen::ArrayXXd Predictions(const LinearModel& model, int arms) const {
    Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(arms, std::ssize(periods_));
    Eigen::ArrayXXd counts = sums;
    for (size_t e = 0; e < epochs_.size(); ++e) {
      const auto begin = static_cast<Eigen::Index>(overlaps_[e].first);
      const auto size = static_cast<Eigen::Index>(overlaps_[e].second) - begin;
      for (const auto& [arm, regression] : epochs_[e].arms) {
        if (regression.count() == 0) continue;
        sums.row(arm).segment(begin, size) +=
            regression.count() * (model.PredictMean(arm, regression) - model.origin());
        counts.row(arm).segment(begin, size) += regression.count();
      }
    }
    return sums / counts;
  }

 private:
  Weight MeanWeight(size_t epoch, int arm, WeightOf weight_of) const {
    double selections = 0;
    Weight sum{0, 0};
    for (size_t p = overlaps_[epoch].first; p < overlaps_[epoch].second; ++p) {
      const auto count = static_cast<double>(periods_[p].arms.Get(arm).selections);
      const Weight weight = weight_of(arm, p);
      selections += count;
      sum = {sum.kept + count * weight.kept, sum.exposure + count * weight.exposure};
    }
    return selections > 0 ? Weight{sum.kept / selections, sum.exposure / selections} : Weight();
  }

  const std::vector<Period>& periods_;
  const std::vector<ContextHistory::Period>& epochs_;
  // For each epoch, the range of the periods that it overlaps.
  std::vector<std::pair<size_t, size_t>> overlaps_;
};

double FromOrigin(const LinearModel& model, double mean) {
  return std::max(mean - model.origin(), kMinPrediction * model.scale());
}

std::vector<double> Levels(const LinearModel& model, int arms) {
  std::vector<int> all(arms);
  std::iota(all.begin(), all.end(), 0);
  std::vector<double> levels(arms);
  model.PredictMeans({}, all, levels);
  for (double& level : levels) level = FromOrigin(model, level);
  return levels;
}

Observations::ContextFactor FactorsOf(const Epochs& epochs, const LinearModel& model,
                                      std::span<const double> levels) {
  Eigen::ArrayXXd factors = epochs.Predictions(model, static_cast<int>(levels.size()));
  for (Eigen::Index arm = 0; arm < factors.rows(); ++arm) {
    for (double& factor : factors.row(arm))
      factor = std::isnan(factor) ? 1 : FromOrigin(model, model.origin() + factor) / levels[arm];
  }
  return [factors = std::move(factors)](int arm, size_t period) {
    return factors(arm, static_cast<Eigen::Index>(period));
  };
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

  Observations observations = Observations::From(input, delays, FactorsOf(epochs, first, levels_));
  ChangePointFit fit = FitWithChangePoints(observations, input.active, base_rate_prior);
  comebacks_ = std::make_unique<Comebacks>(observations, fit, input.active);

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
  for (const auto& [rates, probability] : hypotheses_) {
    absl::FixedArray<Normal, 64> values = predicted;
    Adjust(rates, query.arms, values);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = {values[i].mean * query.Bid(i), values[i].deviation * query.Bid(i) * narrowing};
    AddWinProbabilities(values, probability, probabilities);
    if (leader == kNoArm)
      leader = query.arms[std::ranges::max_element(values, {}, &Normal::mean) - values.begin()];
  }
  return leader;
}

SelectionBias ContextModel::FindSelectionBias(const Statistics& statistics) const {
  SelectionBias bias;
  if (!statistics.has_targeted()) {
    bias.factor = FactorsOf(Epochs(statistics), *linear_, levels_);
    for (int arm = 0; arm < std::ssize(levels_); ++arm)
      bias.variances.push_back(
          std::pow(linear_->own_selection_effect(arm).deviation / levels_[arm], 2));
    return bias;
  }
  double earned = 0;
  double unselected = 0;
  for (const auto& [arm, sums] : statistics.learned) {
    const double served =
        linear_->origin() + levels_[arm] + linear_->own_selection_effect(arm).mean;
    earned += std::abs(sums.sum);
    unselected += std::abs(sums.sum) * levels_[arm] / FromOrigin(*linear_, served);
  }
  if (unselected > 0) bias.level = earned / unselected;
  return bias;
}

// Each weight is divided by that of the arm with the best mean, which is the same whichever arm was
// drawn.
void ContextModel::WeighRivals(const Query& query, int drawn, ArmShares& rivals) const {
  if (rivals.empty()) return;
  absl::FixedArray<double, 64> means(query.arms.size());
  linear_->PredictMeans(query.context, query.arms, means);
  const auto suitability = [&](size_t i) {
    return FromOrigin(*linear_, means[i]) / levels_[query.arms[i]];
  };
  const double reference = suitability(std::ranges::max_element(means) - means.begin());
  rivals.push_back(ArmShare::Of(drawn, 1));
  for (ArmShare& rival : rivals) {
    const size_t i = std::ranges::lower_bound(query.arms, int{rival.arm}) - query.arms.begin();
    rival = ArmShare::Of(rival.arm, rival.share() * suitability(i) / reference);
  }
}

}  // namespace banditd
