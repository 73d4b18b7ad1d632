#include "server/engine/delivery/leases.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace banditd {
namespace {

// A lease is refilled to the first share of its limit once it is below the second, so that an idle
// server seldom writes.
constexpr double kRefillTo = 0.9;
constexpr double kRefillBelow = 0.75;
// A server's share of the traffic is taken over about this many requests, or over this many
// renewals if those have more.
constexpr double kShareRequests = 2000;
constexpr double kShareRenewals = 10;
// Pacing aims to finish early by a 500th of its period, so that a goal's last decisions are not
// left to chance. That is never more than a 50th of the time that is left, unless it is a moment.
constexpr Millis kFinishEarlyParts = 500;
constexpr Millis kFinishEarlyPartsOfRest = 50;
constexpr Millis kMoment = 500;
// An amount of spend under this share of its limit is only rounding.
constexpr double kRounding = 1e-9;

void SetPace(const BudgetState& state, const TrafficShape& shape, Millis now, double share,
             Lease::Day& slot) {
  const Millis from = std::max(now, state.start);
  const Millis early = std::min(std::min(state.end - state.start, kDay) / kFinishEarlyParts,
                                std::max((state.end - from) / kFinishEarlyPartsOfRest, kMoment));
  slot.speed = share * std::max(state.left(), 0.0) *
               shape.Speed(from, std::max(state.end - early, from + 1));
  slot.band = std::max(share * state.Band(), 2 * state.unit);
}

}  // namespace

double Lease::Day::Withdraw(double most) {
  double held = balance;
  while (held > 0 && !balance.compare_exchange_weak(held, held - std::min(held, most))) {
  }
  return std::clamp(held, 0.0, most);
}

std::vector<LeasePtr> Leases::For(const Campaign& campaign) {
  std::vector<LeasePtr> leases;
  if (campaign.budgets().empty()) return leases;
  const Lock lock(mutex_);
  for (const Campaign::Budget& budget : campaign.budgets())
    leases.push_back(entries_[budget.id].lease);
  return leases;
}

bool Leases::empty() const {
  const Lock lock(mutex_);
  return entries_.empty();
}

void Leases::SetForecasts(const Campaign& campaign, const std::vector<SpendForecast>& forecasts) {
  const Lock lock(mutex_);
  for (size_t i = 0; i < forecasts.size(); ++i) {
    Entry& entry = entries_[campaign.budgets()[i].id];
    entry.forecast = forecasts[i];
    entry.has_forecast = true;
    entry.lease->rate = forecasts[i].rate;
  }
}

bool Leases::HasForecasts(const Campaign& campaign) const {
  const Lock lock(mutex_);
  return std::ranges::all_of(
      campaign.budgets(), [&](const Campaign::Budget& budget) ABSL_NO_THREAD_SAFETY_ANALYSIS {
        const auto entry = entries_.find(budget.id);
        return !budget.is_spend || (entry != entries_.end() && entry->second.has_forecast);
      });
}

void Leases::UpdateShare(int64_t all_requests) {
  const auto all =
      static_cast<double>(all_seen_ < 0 ? 0 : std::max<int64_t>(all_requests - all_seen_, 0));
  all_seen_ = all_requests;
  const double kept = std::exp(-std::min(all / kShareRequests, 1 / kShareRenewals));
  all_recent_ = kept * all_recent_ + all;
  own_recent_ = kept * own_recent_ + static_cast<double>(requests_.exchange(0));
  share_ = std::min((own_recent_ + 1) / (all_recent_ + 1), 1.0);
}

Leases::Renewal Leases::Renew(const Campaign& campaign, const DeliverySums& delivery, Millis now,
                              double held_share) {
  const Lock lock(mutex_);
  Renewal renewal;
  if (closed_) return renewal;
  UpdateShare(delivery.all_requests);
  const double seconds =
      static_cast<double>(std::max<Millis>(now - std::exchange(renewed_, now), 0)) / kSecond;
  const std::optional<TrafficShape> shape =
      campaign.has_pacing() ? std::optional(TrafficShape(delivery, now)) : std::nullopt;
  const int today = campaign.DayOf(now);
  absl::flat_hash_set<uint64_t> live;
  for (const Campaign::Budget& budget : campaign.budgets()) {
    live.insert(budget.id);
    Entry& entry = entries_[budget.id];
    const double taken = entry.lease->taken.exchange(0);
    const auto starved = static_cast<double>(entry.lease->starved.exchange(0));
    if (taken + starved > 0) entry.last_demand = now;
    for (int day = today; day <= (budget.daily ? today + 1 : today); ++day) {
      const BudgetState state = BudgetState::Of(campaign, budget, day, delivery, entry.forecast);
      Lease::Day& slot = entry.lease->SlotOf(state.key.second);
      if (slot.day != state.key.second) {
        slot.balance = 0;
        slot.day = state.key.second;
      }
      const bool is_over = state.end <= std::max(now, state.start);
      if (shape && budget.even && !is_over) SetPace(state, *shape, now, share_, slot);
      if (day == today)
        entry.demand = std::exp(-seconds) * entry.demand +
                       (taken + starved * state.unit) / std::max(seconds, 1.0);

      double available = std::min(state.free() + slot.balance, state.left());
      if (available < (budget.is_spend ? kRounding * state.limit : 1)) available = 0;
      double target = std::max(held_share * available, day == today ? entry.demand : 0);
      // Near the end, the last decisions go to the server that asked for them last.
      if (target < state.unit) target = state.wanted > entry.last_demand ? 0 : state.unit;
      if (!budget.is_spend) target = std::floor(target);
      Refill(entry, state, is_over ? 0 : std::min(target, available), renewal);
      if (day == today && starved > 0 && available < state.unit && state.leased > 0)
        renewal.grants.accounts[state.key].wanted = now;
      if (day == today && state.IsUsedUp(budget, now) &&
          delivery.accounts.Get(state.key).used_up_at < state.limit)
        renewal.grants.accounts[state.key].used_up_at = state.limit;
    }
  }
  absl::erase_if(entries_, [&](const auto& entry) {
    // Until the next plan is made, decisions still draw on the lease of a budget that was removed.
    if (live.contains(entry.first) || entry.second.lease.use_count() > 1) return false;
    ReturnAll(entry.first, *entry.second.lease, renewal.returns);
    return true;
  });
  return renewal;
}

void Leases::Refill(const Entry& entry, const BudgetState& state, double target, Renewal& renewal) {
  Lease::Day& slot = entry.lease->SlotOf(state.key.second);
  const double held = slot.balance;
  // It is a whole number of decisions.
  const double aim = std::min(std::ceil(kRefillTo * target / state.unit) * state.unit, target);
  if (held > target) {
    renewal.returns.accounts[state.key].settled = slot.Withdraw(held - aim);
  } else if (const double more = std::min(aim - held, state.free());
             held < kRefillBelow * target && more > 0) {
    renewal.grants.accounts[state.key].granted = more;
    // A day's accounts are kept as long as its sums are.
    if (state.key.second != kAllDays) renewal.grants.days[state.key.second];
  }
}

void Leases::Credit(const DeliverySums& grants) {
  const Lock lock(mutex_);
  for (const auto& [key, account] : grants.accounts) {
    const auto entry = entries_.find(key.first);
    if (entry == entries_.end()) continue;
    if (Lease::Day& slot = entry->second.lease->SlotOf(key.second); slot.day == key.second)
      slot.balance += account.granted;
  }
}

void Leases::ReturnAll(uint64_t id, Lease& lease, DeliverySums& returns) {
  for (Lease::Day& slot : lease.days) {
    if (const double held = slot.Withdraw(HUGE_VAL); held > 0)
      returns.accounts[{id, slot.day}].settled += held;
  }
}

DeliverySums Leases::Close() {
  const Lock lock(mutex_);
  closed_ = true;
  DeliverySums returns;
  for (const auto& [id, entry] : entries_) ReturnAll(id, *entry.lease, returns);
  return returns;
}

}  // namespace banditd
