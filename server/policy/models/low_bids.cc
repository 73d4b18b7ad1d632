#include "server/policy/models/low_bids.h"

#include <algorithm>
#include <utility>

namespace banditd {
namespace {

// The prior odds that some arm with a far lower bid beats the incumbent. They are divided among the
// arms. This is a judgement.
constexpr double kLowBidOdds = 0.2;
// An arm is being served if, in this many of the latest periods, it got this share of what the
// busiest arm did. The best on paper may be out of budget, or seldom eligible. Both are judgements.
constexpr size_t kLatestPeriods = 8;
constexpr double kServedShare = 0.1;
// This only keeps the odds finite.
constexpr double kMaxLogLikelihoodRatio = 20;

int FindIncumbent(const Observations& observations, const RateModel& model,
                  std::span<const int> active, std::span<const double> bids) {
  std::vector<double> served(observations.arms());
  const size_t end = observations.periods();
  for (size_t p = end - std::min(end, kLatestPeriods); p < end; ++p) {
    for (const auto& cell : observations.Period(p)) {
      const int arm = observations.ArmOf(cell.series);
      served[arm] += cell.exposure / observations.scale.weights[arm];
    }
  }
  // A house ad that bids nothing sets no standard, however often it is served.
  double most = 0;
  for (const int arm : active) most = std::max(most, bids[arm] > 0 ? served[arm] : 0);
  return std::ranges::max(active, {}, [&](int arm) {
    return std::pair(served[arm] >= kServedShare * most,
                     observations.scale.Reward(model.rates[arm]) * bids[arm]);
  });
}

// A series' clicks, and its exposure at the periods' base rates.
struct SeriesTotal {
  double clicks = 0;
  double exposure = 0;
};

std::vector<SeriesTotal> TotalsOfSeries(const Observations& observations, const RateModel& model) {
  std::vector<SeriesTotal> totals(observations.series());
  for (size_t p = 0; p < observations.periods(); ++p) {
    for (const auto& cell : observations.Period(p)) {
      totals[cell.series].clicks += cell.clicks;
      totals[cell.series].exposure += cell.exposure * model.base[p];
    }
  }
  return totals;
}

}  // namespace

TypicalBids TypicalBids::Of(const PolicyInput& input) {
  const v1::Reward& reward = input.experiment.reward();
  // The limit is on one event, and a decision may have several.
  return {input.bids, input.statistics.repeats.empty() ? reward.max() : HUGE_VAL,
          reward.kind() == v1::Reward::REVENUE};
}

// With `shortfall` the share by which an arm's bid is below the incumbent's, and `jump` a lift
// times its rate to beat over its rate in the model, its odds are the mean over the lifts of
//   prior * shortfall^2 * jump^clicks * exp(-(jump - 1) * expected)
// With revenue its sales may be larger and not more frequent. So until one has come, the last two
// factors are the chance of no sale at the incumbent's rate.
std::vector<LowBidder> FindLowBidders(const Observations& observations, const RateModel& model,
                                      std::span<const int> active, const TypicalBids& bids) {
  std::vector<LowBidder> low_bidders;
  if (bids.by_arm.empty() || active.size() < 2) return low_bidders;
  const RewardScale& scale = observations.scale;
  const int incumbent = FindIncumbent(observations, model, active, bids.by_arm);
  const double value = scale.Reward(model.rates[incumbent]) * bids.by_arm[incumbent];
  const std::vector<SeriesTotal> totals = TotalsOfSeries(observations, model);
  const double prior = kLowBidOdds / static_cast<double>(active.size() - 1);
  for (const int arm : active) {
    const double bid = bids.by_arm[arm];
    if (bid <= 0 || bid >= bids.by_arm[incumbent] || value > bids.max_mean * bid) continue;
    const double rate = model.rates[arm];
    const double rate_to_beat = std::max((value / bid - scale.origin) / scale.unit, rate);
    const auto [clicks, exposure] = totals[arm];
    const double expected = exposure * rate * model.traffic_quality[arm];
    const double at_incumbents_rate =
        exposure / scale.weights[arm] * scale.weights[incumbent] * model.rates[incumbent];
    const double shortfall = 1 - bid / bids.by_arm[incumbent];
    double odds = 0;
    for (const float lift : kSurpriseLifts) {
      const double jump = lift * rate_to_beat / rate;
      const double log_ratio = bids.is_revenue && clicks == 0
                                   ? -at_incumbents_rate
                                   : clicks * std::log(jump) - (jump - 1) * expected;
      odds += prior * shortfall * shortfall *
              std::exp(std::min(log_ratio, kMaxLogLikelihoodRatio)) / kSurpriseLifts.size();
    }
    low_bidders.push_back({arm, rate_to_beat, odds / (1 + odds)});
  }
  return low_bidders;
}

}  // namespace banditd
