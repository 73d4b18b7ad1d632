#pragma once

#include <chrono>
#include <optional>
#include <thread>

#include "server/base/condition.h"
#include "server/engine/api/allocator.h"
#include "server/engine/api/tracked_queue.h"

namespace banditd {

// Commits tracked events in the background, and retries them for as long as the store fails.
// Thread-safe.
class TrackedWriter {
 public:
  enum class Kind : uint8_t { kClicks, kImpressions };

  TrackedWriter(const EngineParts& parts, Allocator& allocator, size_t max_bytes, Kind kind);
  ~TrackedWriter();

  // It never waits for the store. The id must be one that the keyring opens.
  void Push(TrackedEvent event);

  // From now on it gives up once the store has failed for a few seconds.
  void BeginStop();
  // Waits until all are committed or given up. Fails if any was given up.
  absl::Status Stop();

  size_t size() const;

 private:
  using Steady = std::chrono::steady_clock;

  void Loop();
  std::vector<FeedbackEvent> Open(const std::vector<TrackedEvent>& batch) const;
  // Returns whether each event is to be tried again.
  std::vector<bool> Commit(const std::vector<TrackedEvent>& batch);

  const EngineParts parts_;
  Allocator& allocator_;
  const bool is_for_clicks_;
  StripedCounters<Telemetry::kTrackedResults>& counters_;
  const char* const name_;

  mutable Mutex mutex_;
  Condition changed_;
  TrackedQueue queue_ ABSL_GUARDED_BY(mutex_);
  std::optional<Steady::time_point> give_up_time_ ABSL_GUARDED_BY(mutex_);
  Steady::time_point next_log_ ABSL_GUARDED_BY(mutex_);
  // It is started by the first event.
  std::thread thread_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace banditd
