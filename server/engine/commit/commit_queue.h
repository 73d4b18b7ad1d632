#pragma once

#include <chrono>
#include <deque>
#include <future>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/base/condition.h"
#include "server/engine/commit/feedback.h"

namespace banditd {

// The work that waits for the commit thread. It is bounded, and refuses at once what does not fit.
// Thread-safe.
class CommitQueue {
 public:
  // The feedback events of one call. The kind of the first decides when it is refused.
  struct Submission {
    std::vector<FeedbackEvent> events;
    FeedbackCallback done;
  };

  // An operator's call, which gets a transaction of its own.
  struct Operation {
    Store::Access access;
    TransactionBody body;
    std::promise<absl::Status> result;
  };

  // What the commit thread does next. Both parts may be empty.
  struct Work {
    std::vector<Submission> submissions;
    std::optional<Operation> operation;
  };

  // Rewards are refused beyond `max_events`, and impressions and retractions beyond half of it.
  explicit CommitQueue(size_t max_events) : max_events_(max_events) {}

  // These return RESOURCE_EXHAUSTED if the queue is full, and UNAVAILABLE once it is closed. The
  // submission is moved from only if it is taken.
  absl::Status Push(Submission& submission);
  absl::StatusOr<std::future<absl::Status>> Push(Store::Access access, TransactionBody body);

  // Waits until there is work or `deadline` passes. Returns nullopt once it is closed and empty.
  std::optional<Work> Pop(std::chrono::steady_clock::time_point deadline);

  // Refuses all further work. Returns false if it was closed already.
  bool Close();

  // The total queue cost of the events that wait.
  size_t queued_events() const;

 private:
  const size_t max_events_;

  mutable Mutex mutex_;
  Condition has_work_;
  std::deque<Submission> submissions_ ABSL_GUARDED_BY(mutex_);
  std::deque<Operation> operations_ ABSL_GUARDED_BY(mutex_);
  size_t queued_events_ ABSL_GUARDED_BY(mutex_) = 0;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace banditd
