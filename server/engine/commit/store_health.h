#pragma once

#include <atomic>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "server/base/mutex.h"
#include "server/engine/commit/clock.h"

namespace banditd {

// Whether the store is working, as the commit thread last found it. Any thread may ask.
class StoreHealth {
 public:
  explicit StoreHealth(const Clock& clock) : clock_(clock), last_success_(clock.Steady()) {}

  // Takes the result of a transaction, from the commit thread, and logs each new cause of trouble,
  // and its end. Returns the status to give callers, which does not show them the database's own
  // message.
  absl::Status Record(const absl::Status& result, bool wrote);

  // Returns UNAVAILABLE while the store cannot be reached, when memory may be out of date.
  absl::Status CheckReachable() const;

  // Returns UNAVAILABLE while the store has a newer format than this server's. Nothing that the
  // server decided then could be committed, and it would never learn of an edit.
  absl::Status CheckCompatible() const;

  // Adds the latest cause to an UNAVAILABLE status while the store is failing. The cause may name
  // hosts and database roles, so it is for operators' calls alone.
  absl::Status Explain(const absl::Status& status) const;

  // Returns the time since memory was last known to equal the store.
  Millis RefreshAge() const { return clock_.Steady() - last_success_; }

 private:
  const Clock& clock_;
  std::atomic<bool> reachable_ = false;
  std::atomic<bool> too_new_ = false;
  std::atomic<Millis> last_success_;
  // The causes that have been logged since the store last worked. Only the commit thread uses it.
  std::set<std::string> logged_;
  mutable Mutex mutex_;
  std::string cause_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace banditd
