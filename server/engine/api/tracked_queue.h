#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "server/engine/commit/feedback.h"

namespace banditd {

// A click or an impression that a browser has reported, and for which nobody waits. It keeps the id
// sealed, which is a fraction of the size of a FeedbackEvent.
struct TrackedEvent {
  std::string decision_id;
  Millis received = 0;
  // It may be null.
  std::unique_ptr<ClickSource> source;
};

// Tracked events that wait for the store, in a bounded amount of memory. Not thread-safe.
class TrackedQueue {
 public:
  explicit TrackedQueue(size_t max_bytes) : max_bytes_(max_bytes) {}

  // Returns false if there is no room for it. Once a quarter of the room is used, an event whose
  // id waits already is let go, so that repeating one id cannot crowd out the others.
  bool Push(TrackedEvent event);

  // Takes out up to `count` of the oldest. They still use their room, until each is given to
  // Retry() or Release().
  std::vector<TrackedEvent> Take(size_t count);
  void Retry(TrackedEvent event) { events_.push_back(std::move(event)); }
  void Release(const TrackedEvent& event);

  // These count the events that are taken out too.
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

 private:
  const size_t max_bytes_;
  std::deque<TrackedEvent> events_;
  size_t size_ = 0;
  size_t bytes_ = 0;
  // The ids that came while the queue was long, by IssueOrder().
  absl::flat_hash_set<std::pair<uint64_t, uint64_t>> waiting_;
};

}  // namespace banditd
