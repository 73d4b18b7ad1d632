#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/base/mutex.h"
#include "server/engine/delivery/budget_state.h"
#include "server/engine/delivery/traffic_shape.h"

namespace banditd {

// This server's part of one budget. Decisions draw on it, and Leases refills it. Thread-safe.
struct Lease {
  struct Day {
    // Takes up to `most` from the balance, and returns what it took.
    double Withdraw(double most);

    std::atomic<int> day = -1;
    // What the store has granted and no decision has taken.
    std::atomic<double> balance = 0;
    // For an EVEN budget: what this server should deliver in each millisecond, and
    // BudgetState::Band().
    std::atomic<double> speed = 0;
    std::atomic<double> band = 1;
  };

  // A slot is used again only long after its day, when no batch can still be drawing on it.
  Day& SlotOf(int day) { return days[static_cast<size_t>(day) % days.size()]; }

  std::array<Day, 4> days;
  // SpendForecast::rate.
  std::atomic<double> rate = SpendForecast::kUnknownRate;
  // How far delivery was ahead of its pace at `paced_until`, in bands.
  std::atomic<double> ahead = 0;
  std::atomic<Millis> paced_until = 0;
  // Since the last renewal: what decisions took, and how many requests found nothing to take.
  std::atomic<double> taken = 0;
  std::atomic<int64_t> starved = 0;
};

using LeasePtr = std::shared_ptr<Lease>;

// One server's leases on one experiment's budgets. The store grants each in a commit, and never
// grants more than is left. An arm with no lease is not eligible, so a crash or an outage can only
// deliver too little. Thread-safe.
class Leases {
 public:
  // A server holds at most this share of what is left, or a second of its own use if that is more.
  // So that is all that a crash forfeits.
  static constexpr double kHeldShare = 0.02;

  struct Renewal {
    // Commit these now or never, and then pass them to Credit().
    DeliverySums grants;
    // These have left the leases already, so commit them exactly once, like counts.
    DeliverySums returns;
  };

  explicit Leases(bool ready) : ready_(ready) {}

  // Whether the first renewal has been tried. Until then a request would find no lease.
  bool ready() const { return ready_; }
  void MarkReady() { ready_ = true; }

  // Returns a lease for each of the campaign's budgets.
  std::vector<LeasePtr> For(const Campaign& campaign);
  bool empty() const;

  void CountRequests(int64_t count) { requests_ += count; }

  // `forecasts` has one for each of the campaign's budgets.
  void SetForecasts(const Campaign& campaign, const std::vector<SpendForecast>& forecasts);
  // Whether each budget of spend has had one.
  bool HasForecasts(const Campaign& campaign) const;

  // Sets each budget's pace, and works out what to lease and to give back, for today and tomorrow.
  // `delivery` must hold every commit so far, and no other may come before that of the grants.
  Renewal Renew(const Campaign& campaign, const DeliverySums& delivery, Millis now,
                double held_share = kHeldShare);

  void Credit(const DeliverySums& grants);

  // Gives back everything, and leases no more.
  DeliverySums Close();

 private:
  struct Entry {
    LeasePtr lease = std::make_shared<Lease>();
    SpendForecast forecast;
    bool has_forecast = false;
    // What requests took or would have, over about the last second, and when they last did.
    double demand = 0;
    Millis last_demand = 0;
  };

  static void ReturnAll(uint64_t id, Lease& lease, DeliverySums& returns);
  static void Refill(const Entry& entry, const BudgetState& state, double target, Renewal& renewal);
  void UpdateShare(int64_t all_requests) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::atomic<bool> ready_;
  std::atomic<int64_t> requests_ = 0;

  mutable Mutex mutex_;
  absl::flat_hash_map<uint64_t, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  Millis renewed_ ABSL_GUARDED_BY(mutex_) = 0;
  // This server's share of the latest requests, and what it is updated from.
  double share_ ABSL_GUARDED_BY(mutex_) = 1;
  double own_recent_ ABSL_GUARDED_BY(mutex_) = 0;
  double all_recent_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t all_seen_ ABSL_GUARDED_BY(mutex_) = -1;
};

}  // namespace banditd
