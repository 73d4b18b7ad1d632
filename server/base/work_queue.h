#pragma once

#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "server/base/condition.h"
#include "server/base/mutex.h"

namespace banditd {

// Starts jobs in the order of posting, on threads that it makes as they are needed. Whoever posts
// must bound how many wait. Thread-safe.
class WorkQueue {
 public:
  explicit WorkQueue(size_t max_threads = 1) : max_threads_(max_threads) {}
  // Waits for every job.
  ~WorkQueue();

  void Post(std::function<void()> job);

  // Waits until no job is waiting or running.
  void Drain();

 private:
  void Work();

  const size_t max_threads_;
  Mutex mutex_;
  Condition has_work_;
  Condition drained_;
  std::deque<std::function<void()>> jobs_ ABSL_GUARDED_BY(mutex_);
  // The jobs that are waiting or running.
  size_t unfinished_ ABSL_GUARDED_BY(mutex_) = 0;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  // They are last, so that they are joined first.
  std::vector<std::jthread> threads_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace banditd
