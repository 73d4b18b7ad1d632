#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "server/base/time.h"
#include "server/policy/statistics/sums.h"

namespace banditd {

// What one arm has delivered, in any state, on the requests that had bids or budgets. A decision
// with no bid counts as bidding 1.
struct Delivered {
  double decisions = 0;
  // The sum of those decisions' bids.
  double bids = 0;
  // The decisions whose reward is not zero, and the sum of bid times reward.
  double rewards = 0;
  double spend = 0;
  // A sample of the bids that requests gave it, whether or not it won: their number and their sum.
  double quotes = 0;
  double quoted = 0;
  // An unbiased estimate of the requests that it was left out of, for having no bid.
  double unbid = 0;

  Delivered& operator+=(const Delivered& other);
  bool operator==(const Delivered&) const = default;
};

// Their order is part of the store format.
inline constexpr std::array kDeliveredSums{
    &Delivered::decisions, &Delivered::bids,   &Delivered::rewards, &Delivered::spend,
    &Delivered::quotes,    &Delivered::quoted, &Delivered::unbid};

using ArmDeliveries = SumMap<int, Delivered>;

// The leases of one budget, for one day or in total. Servers hold granted - settled of it.
struct Account {
  double granted = 0;
  // What they have used or given back.
  double settled = 0;
  // The latest time at which a server needed a lease and there was nothing free.
  Millis wanted = 0;
  // The highest limit at which the list of changes has said that it is used up.
  double used_up_at = 0;

  Account& operator+=(const Account& other);
  bool operator==(const Account&) const = default;
};

// A day is a date in the experiment's time zone, counted from 1970. This stands for all of them.
inline constexpr int kAllDays = 0;

// What budgets, pacing and the report of spend need to know. Policies use none of it.
struct DeliverySums {
  // A budget's id, and a day.
  using AccountKey = std::pair<uint64_t, int>;

  // Returns the width of the span of time that begins at `start`. It grows with the span's age.
  static Millis RecentWidth(Millis start, Millis now);
  static Millis RequestsWidth(Millis start, Millis now);

  const ArmDeliveries& On(int day) const { return day == kAllDays ? total : days.Get(day); }

  void Add(int arm, int day, const Delivered& sums);
  // Adds to `recent` alone, for a decision that was made at `time`.
  void AddRecent(int arm, int day, Millis time, const Delivered& sums);
  void AddRequests(Millis time, int64_t count);

  // Merges old spans, and drops what is too old to matter.
  void Coarsen(Millis now);

  bool empty() const {
    return total.empty() && days.empty() && requests.empty() && accounts.empty();
  }
  DeliverySums& operator+=(const DeliverySums& other);
  bool operator==(const DeliverySums&) const = default;

  ArmDeliveries total;
  // It has the latest few days.
  SumMap<int, ArmDeliveries> days;
  // This is kept for the arms that have a budget. The key is the start of a span, and its day.
  SumMap<std::pair<Millis, int>, ArmDeliveries> recent;
  // The requests of the last week, whatever they were given, by the start of their span.
  SumMap<Millis, int64_t> requests;
  int64_t all_requests = 0;
  SumMap<AccountKey, Account> accounts;
};

}  // namespace banditd
