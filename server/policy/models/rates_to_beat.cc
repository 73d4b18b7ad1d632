#include "server/policy/models/rates_to_beat.h"

#include <algorithm>
#include <utility>

namespace banditd {
namespace {

// This is a judgement. One period alone may have gone to an arm that was only being tried.
constexpr size_t kLatestPeriods = 8;

// A tie, as before any traffic, goes to the higher bid.
int MostServedLately(const Observations& observations, std::span<const int> active,
                     std::span<const double> bids) {
  std::vector<double> exposure(observations.arms());
  const size_t end = observations.periods();
  for (size_t p = end - std::min(end, kLatestPeriods); p < end; ++p) {
    for (const auto& cell : observations.Period(p))
      exposure[observations.ArmOf(cell.series)] += cell.exposure;
  }
  return std::ranges::max(active, {}, [&](int arm) { return std::pair(exposure[arm], bids[arm]); });
}

}  // namespace

RatesToBeat::Bids RatesToBeat::Bids::Of(const PolicyInput& input) {
  const v1::Reward& reward = input.experiment.reward();
  return {input.bids, reward.max(), reward.kind() == v1::Reward::REVENUE};
}

RatesToBeat RatesToBeat::Of(const Observations& observations, std::span<const double> rates,
                            std::span<const int> active, const Bids& bids) {
  if (bids.typical.empty()) {
    const int best = std::ranges::max(active, {}, [&](int arm) { return rates[arm]; });
    return {std::vector<Arm>(active.size(), {.rate = rates[best]})};
  }
  const RewardScale& scale = observations.scale;
  const int incumbent = MostServedLately(observations, active, bids.typical);
  const double value = scale.Reward(rates[incumbent]) * bids.typical[incumbent];
  RatesToBeat result{std::vector<Arm>(active.size())};
  for (size_t i = 0; i < active.size(); ++i) {
    const double bid = bids.typical[active[i]];
    if (bid <= 0 || value > bids.max_mean * bid) continue;
    result.arms[i] = {.rate = std::max((value / bid - scale.origin) / scale.unit, rates[active[i]]),
                      .bid_shortfall = 1 - bid / std::max(bid, bids.typical[incumbent])};
  }
  return result;
}

}  // namespace banditd
