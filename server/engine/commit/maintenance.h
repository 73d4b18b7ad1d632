#pragma once

#include <deque>

#include "server/engine/commit/log_follower.h"
#include "server/engine/commit/store.h"
#include "server/engine/commit/transaction.h"

namespace banditd {

// Adds a signing key, and drops those that no live id can use.
absl::Status RotateKeys(Transaction& transaction);

// The commit loop's regular work. It commits selection counts, follows other replicas, renews
// leases, records stops, writes checkpoints and erases what is no longer needed. Only the commit
// thread may use it.
class Maintenance {
 public:
  Maintenance(Store& store, LogFollower& follower, Clock& clock)
      : store_(store), follower_(follower), clock_(clock) {}

  // Catches up with the store without locking it.
  absl::Status Refresh();

  // Does one round of that work. It takes the write lock only if it may have something to write.
  absl::Status Tick();

  // Renews these experiments' leases at once, in a commit of its own.
  absl::Status RenewLeases(std::span<const ExperimentPtr> experiments);

 private:
  bool HasWork();
  absl::Status Write(Transaction& transaction);

  Store& store_;
  LogFollower& follower_;
  Clock& clock_;
  int64_t ticks_ = 0;
  bool purging_ = false;
  // The log's position at each recent successful tick, oldest first.
  std::deque<int64_t> positions_;
  int64_t truncated_before_ = 0;
};

}  // namespace banditd
