#include "server/engine/delivery/budget_batch.h"

#include <algorithm>
#include <cmath>

namespace banditd {
namespace {

// A batch takes at most one part in this many of a lease at a time, which leaves the rest to other
// threads.
constexpr double kLeaseParts = 8;
// No batch reads the clock this long before it is decided.
constexpr Millis kMaxTimeDisorder = 5 * kSecond;

template <typename Value>
std::vector<Value>& ThreadVector() {
  thread_local std::vector<Value> values;
  return values;
}

// Returns the price of a selection, in typical values, for delivery that is `ahead` bands ahead. It
// is gentle near 0, and in the last tenth of the band rises from about 3 to 100, so that a goal
// outbids any rival.
double PriceOfSelection(double ahead) {
  const double square = ahead * ahead;
  double steep = square;
  for (int i = 0; i < 5; ++i) steep *= steep;
  return ahead * (0.2 + square * (1 + 3 * square * square) + 96 * steep);
}

}  // namespace

BudgetBatch::BudgetBatch(const Campaign& campaign, std::span<const LeasePtr> leases, Millis now,
                         size_t requests)
    : campaign_(campaign),
      leases_(leases),
      now_(now),
      day_(campaign.DayOf(now)),
      most_requests_(static_cast<double>(requests)),
      purses_(ThreadVector<Purse>()),
      opened_(ThreadVector<int>()) {
  if (purses_.size() < leases.size()) purses_.resize(leases.size());
}

// What is missed while delivery is a whole band behind is not owed here. It stays in what is left,
// and so is spread over the rest of the time, with no burst.
void BudgetBatch::Open(int budget, Purse& purse) {
  const Campaign::Budget& rule = campaign_.budgets()[budget];
  Lease& lease = *leases_[budget];
  opened_.push_back(budget);
  purse.slot = &lease.SlotOf(rule.AccountDay(day_));
  if (!rule.even) return;
  // Threads' times may be a little out of order. Only a clock that was put back turns this one
  // back.
  Millis last = lease.paced_until;
  while ((last < now_ || last > now_ + kMaxTimeDisorder) &&
         !lease.paced_until.compare_exchange_weak(last, now_)) {
  }
  // Nothing falls due while there is no lease, so a day ends with its price intact for the next.
  const Millis elapsed =
      last == 0 || purse.slot->balance <= 0 ? 0 : std::max<Millis>(now_ - last, 0);
  const double due = purse.slot->speed * static_cast<double>(elapsed) / purse.slot->band;
  // A goal may also owe what this batch can deliver, so that it keeps its full price throughout.
  const double least = -1 - (rule.is_spend ? 0 : std::min(most_requests_ / purse.slot->band, 1.0));
  double before = lease.ahead;
  do {
    purse.ahead = std::max(before - due, least);
  } while (!lease.ahead.compare_exchange_weak(before, purse.ahead));
}

void BudgetBatch::Update(int budget, Purse& purse) {
  const Campaign::Budget& rule = campaign_.budgets()[budget];
  if (purse.slot == nullptr) Open(budget, purse);
  if (purse.held <= 0 && purse.slot->day == rule.AccountDay(day_)) {
    const double part = purse.slot->balance / kLeaseParts;
    purse.held +=
        purse.slot->Withdraw(rule.is_spend ? std::max(part, 0.0) - purse.held
                                           : std::clamp(std::floor(part), 1.0, most_requests_));
  }
  purse.stale = purse.held <= 0;
  purse.price = {.withheld = purse.held <= 0};
  if (!rule.even) return;
  const double ahead = purse.ahead + purse.spent / purse.slot->band;
  purse.price.withheld |= ahead >= 1;
  // Spend is in proportion to value, so its price is a factor. It is no goal, so it is never a
  // bonus.
  if (rule.is_spend) {
    purse.price.factor = std::clamp(1 - ahead, 0.0, 1.0);
  } else {
    purse.price.offset = -PriceOfSelection(std::clamp(ahead, -1.0, 1.0));
  }
}

void BudgetBatch::Charge(int arm, double bid) {
  for (const int budget : campaign_.arm(arm).budgets) {
    Purse& purse = purses_[budget];
    const double cost = campaign_.budgets()[budget].is_spend ? bid * leases_[budget]->rate : 1;
    purse.held -= cost;
    purse.spent += cost;
    purse.stale = true;
  }
}

int64_t BudgetBatch::Finish(DeliverySums& delivery) {
  for (const int budget : opened_) {
    const Campaign::Budget& rule = campaign_.budgets()[budget];
    const Purse purse = std::exchange(purses_[budget], {});
    Lease& lease = *leases_[budget];
    if (purse.held != 0 && purse.slot->day == rule.AccountDay(day_))
      purse.slot->balance += purse.held;
    if (purse.starved > 0) lease.starved += purse.starved;
    if (purse.spent == 0) continue;
    lease.taken += purse.spent;
    if (rule.even) lease.ahead += purse.spent / purse.slot->band;
    delivery.accounts[{rule.id, rule.AccountDay(day_)}].settled += purse.spent;
  }
  opened_.clear();
  if (requests_ > 0) delivery.AddRequests(now_, requests_);
  return requests_;
}

}  // namespace banditd
