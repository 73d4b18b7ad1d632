#include "server/engine/delivery/budget_state.h"

#include <algorithm>
#include <cmath>

namespace banditd {

Delivered SumOf(const Campaign::Budget& budget, const ArmDeliveries& arms) {
  Delivered sum;
  for (const int arm : budget.arms) sum += arms.Get(arm);
  return sum;
}

Millis RecentEnd(Millis start, Millis now) {
  return std::min(start + DeliverySums::RecentWidth(start, now), now + 1);
}

BudgetState BudgetState::Of(const Campaign& campaign, const Campaign::Budget& budget, int day,
                            const DeliverySums& delivery, const SpendForecast& forecast) {
  BudgetState state{.key = {budget.id, budget.AccountDay(day)},
                    .limit = budget.limit,
                    .start = budget.start,
                    .end = budget.end};
  if (budget.daily) {
    state.start = std::max(state.start, campaign.StartOf(day));
    state.end = std::min(state.end, campaign.StartOf(day + 1));
  }
  const Account& account = delivery.accounts.Get(state.key);
  // A decision may overdraw a lease of spend, and a server that stops does not make that up.
  state.leased = std::max(account.granted - account.settled, 0.0);
  state.wanted = account.wanted;
  const Delivered delivered = SumOf(budget, delivery.On(state.key.second));
  state.used = budget.is_spend ? delivered.spend : delivered.decisions;
  if (!budget.is_spend) return state;

  // Decisions since the forecast add to what it expected, and rewards since then come out of that.
  const SpendForecast none;
  const SpendForecast& known = forecast.day == state.key.second ? forecast : none;
  state.pending =
      std::max(0.0, known.pending + forecast.rate * (delivered.bids - known.delivered.bids) -
                        std::max(delivered.spend - known.delivered.spend, 0.0));
  const Delivered ever = SumOf(budget, delivery.total);
  const double bid = ever.bids > 0 ? ever.bids / std::max(ever.decisions, 1.0)
                                   : campaign.arm(budget.arms.front()).bid.value_or(1);
  state.unit = std::clamp(forecast.rate * bid, 1e-12 * budget.limit, budget.limit);
  return state;
}

bool BudgetState::IsBlocked(const Campaign::Budget& budget, Millis now) const {
  // Spend counts as gone within this share of its limit.
  constexpr double kSpendTolerance = 0.001;
  const double least = budget.is_spend ? kSpendTolerance * limit : 0;
  // What a crashed server held never comes back.
  return left() <= least || (free() <= least && wanted > 0 && now - wanted < kHour);
}

bool BudgetState::IsUsedUp(const Campaign::Budget& budget, Millis now) const {
  // This is a judgement. A paced daily budget ends its day with about 1% still pending.
  constexpr double kMinUsedShare = 0.95;
  return IsBlocked(budget, now) && (!budget.is_spend || used >= kMinUsedShare * limit);
}

// Dual descent does best with a step of one over the root of the number of decisions (Balseiro, Lu
// and Mirrokni, arXiv:2011.10124). The bounds keep a small budget near its line, and still able to
// move.
double BudgetState::Band() const {
  constexpr double kMaxShare = 0.015;
  return std::max(std::min(std::sqrt(limit * unit), kMaxShare * limit), 2 * unit);
}

}  // namespace banditd
