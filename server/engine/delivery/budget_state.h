#pragma once

#include "server/engine/definition/campaign.h"
#include "server/engine/delivery/spend_forecast.h"

namespace banditd {

// Returns the sum over the arms that a budget covers.
Delivered SumOf(const Campaign::Budget& budget, const ArmDeliveries& arms);

// Returns the end of a span of DeliverySums::recent, which is at the latest just after `now`.
Millis RecentEnd(Millis start, Millis now);

// How a budget stands on one day, or in total. Amounts are in decisions or in spend.
struct BudgetState {
  // `forecast` may be older than `delivery`.
  static BudgetState Of(const Campaign& campaign, const Campaign::Budget& budget, int day,
                        const DeliverySums& delivery, const SpendForecast& forecast);

  // What has not been used, and what has not been leased either. They may be negative.
  double left() const { return limit - used - pending; }
  double free() const { return left() - leased; }

  // Whether nothing is left for new decisions, counting the spend that is still expected.
  bool IsBlocked(const Campaign::Budget& budget, Millis now) const;
  // Whether, besides, nearly all of that spend has come.
  bool IsUsedUp(const Campaign::Budget& budget, Millis now) const;

  // Returns how far delivery may run ahead of its pace or behind it, over which a price takes its
  // whole range.
  double Band() const;

  DeliverySums::AccountKey key;
  double limit = 0;
  double used = 0;
  double pending = 0;
  double leased = 0;
  Millis wanted = 0;
  // What a typical decision costs it.
  double unit = 1;
  // It can be used from `start` until `end`, which is never if the second is not the later.
  Millis start = 0;
  Millis end = 0;
};

}  // namespace banditd
