#include "server/engine/delivery/spend_forecast.h"

#include <algorithm>
#include <cmath>

#include "server/engine/delivery/budget_state.h"
#include "server/policy/models/delay_model.h"

namespace banditd {
namespace {

// A rate is taken from the latest decisions that have this many rewards, so that it follows the
// base rate and has a standard error of 6%.
constexpr double kRewardsForRate = 300;
// The delays' unseen tail is taken to be this many standard errors longer than it seems. It is a
// judgement, checked on tests/bench/budgets_bench.cc.
constexpr double kTailMargin = 1.5;
// Before the first reward, a decision is taken to have earned nothing once it is this old. A longer
// wait would hold a small budget back for longer. It is a judgement.
constexpr Millis kLongestUnseenDelay = 2 * kHour;
// At a rate of 0.1%, this many decisions bring a reward 99 times in 100. If they have not, the
// rewards are probably late, and could be any number.
constexpr double kDecisionsForReward = 5000;

// Returns the rate to allow for when `decisions` have brought no reward yet. Each one past
// kDecisionsForReward is taken to earn its whole bid.
double RateBeforeAnyReward(double decisions) {
  return std::lerp(1.0, SpendForecast::kUnknownRate,
                   kDecisionsForReward / std::max(decisions, kDecisionsForReward));
}

class Forecaster {
 public:
  Forecaster(const Definition& definition, const Statistics& statistics, Millis now)
      : definition_(definition),
        delivery_(statistics.delivery),
        now_(now),
        delays_(definition.MakePolicyInput(statistics, now)),
        rewards_(statistics.Raw().Total()),
        knows_delays_(rewards_.rewards > 0 && !statistics.delays.empty()) {}

  // With F the share of a decision's rewards that should have come by now,
  //   rate = (spend + (1 + sqrt(rewards)) * size) / (sum of bid * F + size / prior rate)
  //   pending = rate * sum of bid * (1 - F)
  // where `size` is the spend of one reward. The addition is about a standard error.
  SpendForecast Forecast(const Campaign::Budget& budget) const {
    SpendForecast forecast{.day = budget.AccountDay(definition_.campaign().DayOf(now_))};
    forecast.delivered = SumOf(budget, delivery_.On(forecast.day));
    Delivered latest;
    double matured_bids = 0;
    double pending_bids = 0;
    for (auto span = delivery_.recent.end(); span != delivery_.recent.begin();) {
      const auto& [key, arms] = *--span;
      const Millis end = RecentEnd(key.first, now_);
      const bool is_latest = latest.rewards < kRewardsForRate;
      for (const int arm : budget.arms) {
        const Delivered& sums = arms.Get(arm);
        if (sums.bids == 0 && sums.rewards == 0) continue;
        const double observed = Observed(arm, now_ - (key.first + end) / 2);
        if (budget.AccountDay(key.second) == forecast.day)
          pending_bids += sums.bids * (1 - observed);
        if (!is_latest) continue;
        latest += sums;
        // With rewards but no delays, as many again are expected as have come.
        matured_bids += sums.bids * (knows_delays_ ? observed : 1);
      }
    }
    const double reward_size = rewards_.rewards > 0 && rewards_.sum > 0
                                   ? rewards_.sum / static_cast<double>(rewards_.rewards)
                                   : 1;
    const double prior_rate = SpendForecast::kUnknownRate * reward_size;
    const double size = latest.rewards >= 1 && latest.spend > 0
                            ? latest.spend / latest.rewards
                            : reward_size * latest.bids / std::max(latest.decisions, 1.0);
    const double spend =
        std::max(latest.spend, 0.0) + (1 + std::sqrt(std::max(latest.rewards, 0.0))) * size;
    if (rewards_.rewards == 0) {
      forecast.rate = RateBeforeAnyReward(latest.decisions);
    } else {
      forecast.rate = size > 0 ? spend / (matured_bids + size / prior_rate) : prior_rate;
    }
    forecast.pending = forecast.rate * pending_bids;
    return forecast;
  }

 private:
  double Observed(int arm, Millis age) const {
    if (age >= definition_.window()) return 1;
    if (!knows_delays_) return age < kLongestUnseenDelay ? 0 : 1;
    const DelayModel::Uncertainty& doubt = delays_.uncertainty(arm);
    return delays_.ObservedAtAge(arm, std::max<Millis>(age, 0)) *
           std::exp(-kTailMargin * std::sqrt(doubt.shared_variance + doubt.own_variance));
  }

  const Definition& definition_;
  const DeliverySums& delivery_;
  const Millis now_;
  const DelayModel delays_;
  const Sums rewards_;
  // A reset forgets the delays, and baselines teach none, though their rewards still come.
  const bool knows_delays_;
};

}  // namespace

std::vector<SpendForecast> ForecastSpend(const Definition& definition, const Statistics& statistics,
                                         Millis now) {
  const auto budgets = definition.campaign().budgets();
  std::vector<SpendForecast> forecasts(budgets.size());
  if (std::ranges::none_of(budgets, &Campaign::Budget::is_spend)) return forecasts;
  const Forecaster forecaster(definition, statistics, now);
  for (size_t i = 0; i < budgets.size(); ++i) {
    if (budgets[i].is_spend) forecasts[i] = forecaster.Forecast(budgets[i]);
  }
  return forecasts;
}

}  // namespace banditd
