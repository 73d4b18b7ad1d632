#include "server/policy/models/shared_rates.h"

#include <algorithm>
#include <cmath>

namespace banditd {

namespace {

// The rate model takes its estimated prior as known, so its variances are too small for a report.
// They are multiplied by this, which was chosen for 95% coverage on the worlds of
// tests/bench/worlds_bench.cc.
constexpr double kPriorUncertainty = 1.15;
// The targeted level is known only roughly, so its logarithm has this relative error. It is a
// judgement.
constexpr double kLevelError = 0.5;
// The error of a series outside the core is left out if it has less of the clicks than this, which
// keeps the time linear in the arms.
constexpr double kMinPart = 0.02;

// What a set of requests says of its own base rate.
struct BaseEvidence {
  // By series, the sum of clicks / rate. Their total over `requests` is the base rate.
  SumMap<int, double> by_series;
  double total = 0;
  double variance = 0;
  double requests = 0;

  // `dispersion` is the variance of the clicks over their mean.
  void Add(const RateModel& model, int series, double rate, double clicks, double dispersion) {
    // A series outside the core has a small part, and its error is left out.
    if (series != kNoArm && model.covariance.InCore(series)) by_series[series] += clicks / rate;
    total += clicks / rate;
    variance += std::abs(clicks) * dispersion / rate / rate;
  }
};

// Returns the evidence of the plain requests, or of all if `with_targeted`.
BaseEvidence EvidenceOfCells(const Observations& observations, const RateModel& model,
                             bool with_targeted) {
  std::vector<double> clicks(observations.series());
  std::vector<double> exposure(clicks.size());
  const double left_out = with_targeted ? 0 : 1;
  for (const auto& cell : observations.cells) {
    clicks[cell.series] += cell.clicks - left_out * cell.targeted_clicks;
    exposure[cell.series] += cell.exposure - left_out * cell.targeted_exposure;
  }
  BaseEvidence evidence;
  double all_clicks = 0;
  double expected = 0;
  for (int s = 0; s < observations.series(); ++s) {
    all_clicks += clicks[s];
    expected += exposure[s] * model.rates[s];
    evidence.requests += exposure[s] / observations.scale.weights[observations.ArmOf(s)];
  }
  // This is the ratio estimator, clicks over those expected, with one click added to each.
  evidence.total = evidence.requests * (std::max(all_clicks, 0.0) + 1) / (expected + 1);
  evidence.variance = evidence.total * evidence.total / (std::max(all_clicks, 0.0) + 1);
  for (int s = 0; s < observations.series() && expected > 0; ++s) {
    const double part = exposure[s] * model.rates[s] / expected;
    if (model.covariance.InCore(s) || part > kMinPart)
      evidence.by_series[s] = evidence.total * part;
  }
  return evidence;
}

// Returns for each arm the share of the rewards that should have come, over all targeted selections
// since its first.
std::vector<double> ObservedShares(const PolicyInput& input, const DelayModel& delays) {
  std::vector<double> shares(input.arms, 1);
  if (input.experiment.reward().kind() == v1::Reward::SCORE) return shares;
  double selections = 0;
  double observed = 0;
  const std::vector<Period>& periods = input.statistics.history.periods();
  for (size_t i = periods.size(); i-- > 0;) {
    for (const auto& [arm, sums] : periods[i].targeted) {
      selections += static_cast<double>(sums.selections);
      observed += static_cast<double>(sums.selections) * delays.Observed(arm, i);
    }
    for (const auto& [arm, sums] : periods[i].targeted)
      shares[arm] = selections > 0 ? observed / selections : 1;
  }
  return shares;
}

// Returns for each arm the evidence of the targeted requests that it shared.
std::vector<BaseEvidence> EvidenceOfPairs(const PolicyInput& input, const DelayModel& delays,
                                          const Observations& observations, const RateModel& model,
                                          double level) {
  std::vector<BaseEvidence> arms(input.arms);
  const double pruned_rate = MeanClickedRate(observations, model);
  ForEachPair(
      input.statistics.history, observations, [&](int series, int other, const PairSums& sums) {
        if (sums.shared == 0 || sums.even == 0) return;
        // A sampled peer stands for several arms, so its clicks count several times.
        const double repeats =
            series == other ? 1 : std::max(1.0, (sums.shared / sums.even - 1) / kMaxOtherPeers);
        const bool pruned = series == kNoArm;
        arms[observations.ArmOf(other)].Add(
            model, series, pruned ? pruned_rate : model.rates[series],
            sums.shared / observations.scale.unit / level,
            pruned ? repeats : repeats / observations.scale.weights[observations.ArmOf(series)]);
      });
  const std::vector<double> observed = ObservedShares(input, delays);
  for (int arm = 0; arm < input.arms; ++arm)
    arms[arm].requests = observed[arm] * input.statistics.shared_requests.Get(arm);
  return arms;
}

}  // namespace

double MeanClickedRate(const Observations& observations, const RateModel& model) {
  double clicks = 1;
  double sum = model.rates.front();
  for (const auto& cell : observations.cells) {
    clicks += std::abs(cell.clicks);
    sum += std::abs(cell.clicks) * model.rates[cell.series];
  }
  return sum / clicks;
}

// The variance is by the delta method: that of the clicks, and that of the arm's log rate less the
// mean of the log rates that the clicks were divided by.
std::vector<SharedRate> EstimateSharedRates(const PolicyInput& input, const DelayModel& delays,
                                            const Observations& observations,
                                            const RateModel& model, double targeted_level) {
  // Pairs are ratios, which negative rewards defeat. All requests then count as one pool.
  const bool by_pairs = input.statistics.has_targeted() && observations.scale.origin == 0;
  const BaseEvidence plain = EvidenceOfCells(observations, model, !by_pairs);
  std::vector<BaseEvidence> targeted(input.arms);
  if (by_pairs) targeted = EvidenceOfPairs(input, delays, observations, model, targeted_level);

  std::vector<SharedRate> rates;
  for (int arm = 0; arm < input.arms; ++arm) {
    const double total = plain.total + targeted[arm].total;
    if (total <= 0) {
      rates.push_back({model.rates[arm] * model.traffic_quality[arm],
                       model.covariance.floors[arm] + model.exposure_variances[arm]});
      continue;
    }
    SumMap<int, double> gradient;
    for (const auto& [series, part] : plain.by_series) gradient[series] -= part / total;
    for (const auto& [series, part] : targeted[arm].by_series) gradient[series] -= part / total;
    gradient[arm] += 1;
    const double level_error = kLevelError * std::log(targeted_level) * targeted[arm].total / total;
    rates.push_back(
        {model.rates[arm] * total / std::max(plain.requests + targeted[arm].requests, 1.0),
         (plain.variance + targeted[arm].variance) / total / total +
             kPriorUncertainty * model.covariance.Variance(gradient) + level_error * level_error +
             model.exposure_variances[arm]});
  }
  return rates;
}

}  // namespace banditd
