#pragma once

#include <memory>

#include "server/engine/api/allocator.h"
#include "server/engine/api/operations.h"
#include "server/engine/api/tracker.h"
#include "server/engine/commit/guarded_clock.h"

namespace banditd {

// A whole server but for its listeners. It owns every part, and the commit and planner threads. Any
// number of listeners may share it. Thread-safe.
class Engine {
 public:
  struct Options {
    std::unique_ptr<Clock> clock = std::make_unique<GuardedClock>();
    CommitLoop::Options commits;
    // Leave it null to log no decisions.
    std::unique_ptr<DecisionLog> decision_log;
  };

  // Readings for /metrics that are not kept in Telemetry.
  struct Gauges {
    // The time since memory was last known to equal the store.
    Millis refresh_age = 0;
    bool clock_in_doubt = false;
    Millis clock_skew = 0;
    size_t queued_events = 0;
    size_t waiting_clicks = 0;
    size_t waiting_impressions = 0;
    size_t experiments = 0;
    size_t awake_experiments = 0;
    size_t damaged_experiments = 0;
    DecisionLog::Dropped dropped_lines;
  };

  // It does not touch the store, and answers every call UNAVAILABLE, until Start().
  Engine(std::unique_ptr<Store> store, Options options);

  // It stops first, if Stop() has not been called.
  ~Engine();

  // Migrates the store if it is older, reads it, and starts to commit. If the store is UNAVAILABLE
  // this still succeeds, and the engine is not ready until the store answers.
  absl::Status Start() { return commit_loop_.Start(); }

  // Commits all that is left. Fails if the store would not take it.
  absl::Status Stop();

  // Returns UNAVAILABLE while the engine cannot make decisions.
  absl::Status CheckReady() const { return parts_.CheckReady(); }

  // The calls of ad selectors, of operators and of browsers.
  Allocator& allocator() { return allocator_; }
  Operations& operations() { return operations_; }
  Tracker& tracker() { return tracker_; }

  Telemetry& telemetry() { return telemetry_; }
  Gauges ReadGauges() const;

 private:
  // Each part uses only those above it.
  const std::unique_ptr<Clock> clock_;
  const std::unique_ptr<Store> store_;
  const std::unique_ptr<DecisionLog> decision_log_;
  StoreHealth health_;
  CurrentKeyring keyring_;
  IdCounter id_counter_;
  Telemetry telemetry_;
  Registry registry_;
  Planner planner_;
  CommitLoop commit_loop_;
  const EngineParts parts_;
  Allocator allocator_{parts_};
  Operations operations_{parts_};
  Tracker tracker_;
};

}  // namespace banditd
