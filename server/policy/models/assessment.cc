#include "server/policy/models/assessment.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "server/policy/models/comebacks.h"
#include "server/policy/models/comparison_groups.h"
#include "server/policy/models/gain.h"
#include "server/policy/models/hypotheses.h"
#include "server/policy/models/posterior.h"
#include "server/policy/models/shared_rates.h"

namespace banditd {

namespace {

// Each side of a 95% interval leaves out this much.
constexpr double kTailProbability = 0.025;

// The gain adds up the arms' errors, which share that of the prior. So its interval takes this many
// standard errors, which was chosen for 95% coverage on the worlds of tests/bench/worlds_bench.cc.
constexpr double kGainMargin = 2.4;
// Where arms are compared, variances are multiplied by up to this, for the error of the estimated
// prior and for changes too small to suspect. It was chosen on the same worlds.
constexpr double kContrastInflation = 1.35;

// Extrapolates the earlier rate of rewards over the selections since the last period that had one.
class MissingRewards {
 public:
  void AddPeriod(double exposure, int64_t rewards) {
    since_last_reward_ += exposure;
    rewards_ += static_cast<double>(rewards);
    if (rewards > 0) until_last_reward_ += std::exchange(since_last_reward_, 0);
  }
  double count() const { return since_last_reward_ * rewards_ / until_last_reward_; }

 private:
  double rewards_ = 0;
  double until_last_reward_ = 1;
  double since_last_reward_ = 0;
};

void CountMissingRewards(const History& history, const DelayModel& delays, Assessment& assessment) {
  MissingRewards all;
  std::vector<MissingRewards> arms(assessment.arms.size());
  for (size_t i = 0; i < history.periods().size(); ++i) {
    double total = 0;
    for (const auto& [arm, sums] : history.periods()[i].arms) {
      const double exposure = static_cast<double>(sums.selections) * delays.Observed(arm, i);
      arms[arm].AddPeriod(exposure, sums.rewards);
      total += exposure;
    }
    all.AddPeriod(total, history.periods()[i].arms.Total().rewards);
  }
  assessment.missing_rewards = all.count();
  for (size_t arm = 0; arm < arms.size(); ++arm)
    assessment.arms[arm].missing_rewards = arms[arm].count();
}

// Nothing is known across comparison groups, so each holds the best arm in proportion to its size.
// An arm with no data has only the prior, and joins the largest group.
void SetProbabilityBest(std::span<const Hypothesis> hypotheses, const PolicyInput& input,
                        Assessment& assessment) {
  const std::span<const int> active = input.active;
  SumMap<int, int> sizes;
  for (const int arm : active)
    sizes[assessment.arms[arm].comparison_group] +=
        assessment.arms[arm].comparison_group > 0 ? 1 : 0;
  const int largest = std::ranges::max(sizes, {}, &SumMap<int, int>::Entry::second).first;
  SumMap<int, std::vector<int>> groups;
  for (const int arm : active) {
    const int group = assessment.arms[arm].comparison_group;
    groups[group > 0 ? group : largest].push_back(arm);
  }
  std::vector<Posterior> posteriors;
  posteriors.reserve(hypotheses.size());
  for (const Hypothesis& fit : hypotheses)
    posteriors.emplace_back(fit.observations.scale, fit.model,
                            Reshaping{1 / kContrastInflation, 1 / kContrastInflation});
  std::optional<Comebacks> low_bidders;
  if (!input.bids.empty())
    low_bidders = Comebacks::FromTheStart(hypotheses.front().observations, hypotheses.front().model,
                                          active, TypicalBids::Of(input));

  for (const auto& [group, arms] : groups) {
    std::vector<double> bids(input.bids.empty() ? 0 : arms.size());
    for (size_t i = 0; i < bids.size(); ++i) bids[i] = input.bids[arms[i]];
    std::vector<double> probabilities(arms.size());
    for (size_t i = 0; i < posteriors.size(); ++i)
      posteriors[i].AddProbabilityBest({arms, bids}, hypotheses[i].probability, probabilities);
    if (low_bidders)
      low_bidders->Mix({arms, bids},
                       arms[std::ranges::max_element(probabilities) - probabilities.begin()],
                       probabilities);
    const double share = static_cast<double>(arms.size()) / static_cast<double>(active.size());
    for (size_t i = 0; i < arms.size(); ++i)
      assessment.arms[arms[i]].probability_best = std::min(share * probabilities[i], 1.0);
  }
}

// The tail of the delays that has not been seen can only add to a rate. So the part that the data
// do not support is left out of the estimate, and lengthens the interval upwards.
Assessment::Estimate EstimateArm(const PolicyInput& input, const RewardScale& scale,
                                 SharedRate shared, DelayModel::Uncertainty delay) {
  if (input.experiment.reward().kind() == v1::Reward::SCORE) delay = {};
  const double left_out = delay.UnsupportedLogTail();
  const auto mean_at = [&](double factor) {
    return ClampMean(input, scale.Reward(shared.rate * factor));
  };
  const auto quantile = [&](double z) {
    const double tail =
        std::clamp(z * std::sqrt(delay.shared_variance), -delay.log_tail, kZ95 * kZ95);
    const double own = scale.origin == 0 ? GammaQuantile(shared.log_variance, z)
                                         : 1 + z * std::sqrt(shared.log_variance);
    return mean_at(own * std::exp(z < 0 ? std::min(tail, -left_out) : tail));
  };
  return {mean_at(std::exp(-left_out)), quantile(-kZ95), quantile(kZ95)};
}

// A policy leaves an arm when its rate looks low, so equal arms seem to give a gain. The posterior
// is therefore mixed with the hypothesis that the arms are equal, under which the gain is 0.
Assessment::Estimate EstimateOfGain(Normal posterior, double probability_equal) {
  Assessment::Estimate gain{(1 - probability_equal) * posterior.mean,
                            posterior.mean - kGainMargin * posterior.deviation,
                            posterior.mean + kGainMargin * posterior.deviation};
  if (probability_equal > kTailProbability)
    gain = {gain.mean, std::min(gain.low, 0.0), std::max(gain.high, 0.0)};
  return gain;
}

// Sets an estimate or, if there is one already, widens its interval to hold the new one's.
void Include(const Assessment::Estimate& other, std::optional<Assessment::Estimate>& estimate) {
  estimate = estimate ? Assessment::Estimate{estimate->mean, std::min(estimate->low, other.low),
                                             std::max(estimate->high, other.high)}
                      : other;
}

void IncludeEstimates(const PolicyInput& input, const DelayModel& delays, double targeted_level,
                      const Hypothesis& fit, Assessment& assessment) {
  // What an equal split would earn depends on the contexts in which each arm was eligible.
  const bool has_gain = !input.statistics.has_targeted() || input.experiment.features().empty();
  if (const auto gain = has_gain ? EstimateGain(input, fit.observations, fit.model) : std::nullopt)
    Include(EstimateOfGain(*gain, fit.model.probability_equal), assessment.gain);

  const std::vector<SharedRate> rates =
      EstimateSharedRates(input, delays, fit.observations, fit.model, targeted_level);
  for (int number = 0; number < input.arms; ++number) {
    Assessment::Arm& arm = assessment.arms[number];
    if (arm.comparison_group == 0) continue;
    Include(EstimateArm(input, fit.observations.scale, rates[number], delays.uncertainty(number)),
            arm.estimate);
  }
}

// Returns the mean and the standard deviation, over the hypotheses, of a's log rate less b's.
Normal LogRatio(std::span<const Hypothesis> hypotheses, int a, int b) {
  double mean = 0;
  double squares = 0;
  for (const auto& [observations, model, probability] : hypotheses) {
    const double ratio = std::log(model.rates[a] / model.rates[b]);
    const double variance =
        model.covariance.Contrast(a, b) + model.exposure_variances[a] + model.exposure_variances[b];
    mean += probability * ratio;
    squares += probability * (ratio * ratio + kContrastInflation * variance);
  }
  return {mean, std::sqrt(squares - mean * mean)};
}

std::optional<Assessment::Race> FindRace(const Assessment& assessment, const PolicyInput& input,
                                         std::span<const Hypothesis> hypotheses) {
  std::vector<int> arms(input.active.begin(), input.active.end());
  if (arms.size() < 2) return std::nullopt;
  std::ranges::partial_sort(arms, arms.begin() + 2, std::greater(),
                            [&](int arm) { return assessment.arms[arm].probability_best; });
  const Assessment::Arm& leader = assessment.arms[arms[0]];
  if (!leader.estimate || leader.comparison_group != assessment.arms[arms[1]].comparison_group)
    return std::nullopt;
  Assessment::Race race{arms[0], arms[1], LogRatio(hypotheses, arms[0], arms[1]),
                        leader.estimate->mean - hypotheses.front().observations.scale.origin};
  if (input.bids.empty()) return race;
  if (input.bids[race.leader] == 0 || input.bids[race.rival] == 0) return std::nullopt;
  race.log_ratio.mean += std::log(input.bids[race.leader] / input.bids[race.rival]);
  race.level *= input.bids[race.leader];
  return race;
}

}  // namespace

double ClampMean(const PolicyInput& input, double mean) {
  const v1::Reward& reward = input.experiment.reward();
  // The limits are those of one event, so they only give the sign of a total of several.
  if (!input.statistics.repeats.empty())
    return (mean < 0 ? reward.min() < 0 : reward.max() > 0) ? mean : 0;
  const bool has_zeros = reward.kind() != v1::Reward::SCORE;
  return std::clamp(mean, has_zeros ? std::min(reward.min(), 0.0) : reward.min(),
                    has_zeros ? std::max(reward.max(), 0.0) : reward.max());
}

Assessment Assessment::Of(const PolicyInput& input, const DelayModel& delays,
                          const SelectionBias& bias) {
  Assessment assessment{.arms = std::vector<Arm>(input.arms)};
  Observations observations = Observations::From(input, delays, bias.factor);
  observations.exposure_variances.resize(input.arms);
  for (size_t arm = 0; arm < bias.variances.size(); ++arm)
    observations.exposure_variances[arm] += bias.variances[arm];
  const Sums total = input.statistics.learned.Total();
  if ((total.sum == 0 && total.squares == 0) || observations.periods() == 0) {
    for (const int arm : input.active)
      assessment.arms[arm].probability_best = 1 / static_cast<double>(input.active.size());
    return assessment;
  }
  CountMissingRewards(input.statistics.history, delays, assessment);
  const std::vector<Hypothesis> hypotheses = FitHypotheses(observations, input.active);
  const Hypothesis& cautious = hypotheses.front();
  const std::vector<int> groups = FindComparisonGroups(cautious.observations);
  const std::vector<double> pending = delays.PendingSelections();
  for (int number = 0; number < input.arms; ++number) {
    Arm& arm = assessment.arms[number];
    arm.pending_selections = pending[number];
    arm.comparison_group = groups[number];
  }
  // The means are the cautious fit's, and the intervals also hold those of the other fits.
  const std::vector<Hypothesis> alternatives =
      FitAlternatives(std::move(observations), input.active);
  for (const std::vector<Hypothesis>* fits : {&hypotheses, &alternatives}) {
    for (const Hypothesis& fit : *fits)
      IncludeEstimates(input, delays, bias.targeted_level, fit, assessment);
  }
  if (input.active.empty()) return assessment;

  SetProbabilityBest(hypotheses, input, assessment);
  assessment.race = FindRace(assessment, input, hypotheses);
  return assessment;
}

}  // namespace banditd
