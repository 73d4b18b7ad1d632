#pragma once

#include <span>
#include <utility>
#include <vector>

#include "server/engine/delivery/leases.h"

namespace banditd {

// One batch's use of an experiment's budgets. It takes part of a lease before it calls an arm
// eligible, so whichever arm is then drawn can be paid for, and the probability stays exact
// whatever other threads do. A thread may have one at a time.
//
// An EVEN budget has a price, which follows how far delivery is ahead of its pace. That is dual
// descent (Balseiro, Lu and Mirrokni, arXiv:2011.10124), and gives a scarce arm the requests where
// it earns most.
class BudgetBatch {
 public:
  // What an arm's budgets make of its value: value * factor + offset * a typical value.
  struct Price {
    bool withheld = false;
    double factor = 1;
    double offset = 0;
  };

  // `leases` has one for each of the campaign's budgets. The batch has at most `requests`.
  BudgetBatch(const Campaign& campaign, std::span<const LeasePtr> leases, Millis now,
              size_t requests);

  // Call it once for each request, before the rest.
  void StartRequest() { ++requests_; }

  // If the arm is not withheld, one decision can be charged to it.
  Price PriceOf(int arm) {
    Price price;
    for (const int budget : campaign_.arm(arm).budgets) {
      Purse& purse = purses_[budget];
      if (purse.stale) Update(budget, purse);
      if (purse.held <= 0 && std::exchange(purse.last_starved, requests_) != requests_)
        ++purse.starved;
      price = {price.withheld || purse.price.withheld, price.factor * purse.price.factor,
               price.offset + purse.price.offset};
    }
    return price;
  }

  void Charge(int arm, double bid);

  // Gives back what was not used, and adds what was to `delivery`. Returns the number of requests.
  int64_t Finish(DeliverySums& delivery);

 private:
  // What the batch has taken from one lease.
  struct Purse {
    // It is null until the budget is first asked about.
    Lease::Day* slot = nullptr;
    // Whether `price` must be worked out again.
    bool stale = true;
    Price price;
    double held = 0;
    double spent = 0;
    // As in Lease, before what this batch has spent.
    double ahead = 0;
    int64_t starved = 0;
    int64_t last_starved = 0;
  };

  void Open(int budget, Purse& purse);
  void Update(int budget, Purse& purse);

  const Campaign& campaign_;
  const std::span<const LeasePtr> leases_;
  const Millis now_;
  const int day_;
  const double most_requests_;
  int64_t requests_ = 0;
  // These belong to the thread, and are clear between batches.
  std::vector<Purse>& purses_;
  std::vector<int>& opened_;
};

}  // namespace banditd
