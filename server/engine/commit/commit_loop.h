#pragma once

#include <chrono>
#include <span>
#include <thread>
#include <vector>

#include "server/base/cores.h"
#include "server/base/counters.h"
#include "server/base/time.h"
#include "server/engine/commit/commit_queue.h"
#include "server/engine/commit/log_follower.h"
#include "server/engine/commit/maintenance.h"
#include "server/engine/commit/store.h"
#include "server/engine/commit/store_health.h"
#include "server/engine/commit/turnstile.h"
#include "server/engine/serving/planner.h"

namespace banditd {

// The commit thread, which alone talks to the store. Whatever arrives during one commit goes into
// the next (group commit), so a lone reward waits for no timer and many share one sync.
// Thread-safe.
class CommitLoop {
 public:
  struct Options {
    // How often selection counts are committed and other replicas are followed. It sets how many
    // counts a crash can lose.
    std::chrono::milliseconds tick{100};
    // Rewards are refused beyond this many waiting events, and impressions and retractions beyond
    // half of it. The default is 16 full batches.
    size_t max_queued_events = 65'536;
    // The memory for dedup bitmaps whose rows have yet to be written. A commit may pass it by the
    // rows that it reads.
    size_t max_dedup_bytes = size_t{64} << 20;
  };

  // What it works on. They must all outlive it.
  struct Parts {
    Clock& clock;
    Store& store;
    StoreHealth& health;
    Registry& registry;
    CurrentKeyring& keyring;
    Planner& planner;
    LatencyHistogram& commit_latency;
  };

  CommitLoop(const Parts& parts, const Options& options);
  ~CommitLoop();

  // Reads the store and starts the thread. If the store is UNAVAILABLE this still succeeds, and the
  // thread goes on trying.
  absl::Status Start();

  // Commits all that is left and ends the thread. Fails if the store would not take it.
  absl::Status Stop();

  // Calls `done`, on any thread, once each of the events has its result.
  void Submit(std::vector<FeedbackEvent> events, FeedbackCallback done);

  // Executes `body` in a transaction of its own, and waits for its end. It is for operators' calls,
  // so a failure of the store names its cause.
  absl::Status Transact(TransactionBody body, Store::Access access = Store::Access::kWrite);

  // A thread passes this to decide a batch. During a tick it admits one for each core. On saturated
  // cores the commit thread would otherwise fall behind, and a crash would lose more. They wait
  // only for each other, and never for the store.
  Turnstile& deciders() { return deciders_; }

  size_t queued_events() const { return queue_.queued_events(); }

 private:
  void Loop();
  void Tick();
  void FollowEdits();
  void CommitFeedback(std::vector<CommitQueue::Submission>& submissions);
  absl::Status CommitEvents(std::span<FeedbackEvent* const> events,
                            std::vector<ExperimentPtr>& touched);
  absl::Status CommitOperation(const CommitQueue::Operation& operation);
  absl::Status CommitLastCounts();

  const Parts parts_;
  const std::chrono::milliseconds tick_;
  CommitQueue queue_;
  Turnstile deciders_{CoreCount()};

  // Only the commit thread uses these while it runs.
  LogFollower follower_;
  Maintenance maintenance_;

  std::thread thread_;
};

}  // namespace banditd
