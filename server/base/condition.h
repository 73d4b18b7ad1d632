#pragma once

#include <pthread.h>

#include <chrono>
#include <ctime>

#include "server/base/mutex.h"

namespace banditd {

// A condition variable that waits on the steady clock. Some builds of std::condition_variable wait
// on the wall clock whatever they are given (GCC bug 41861), and so stall when it is set back.
class Condition {
 public:
  Condition() {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&condition_, &attributes);
    pthread_condattr_destroy(&attributes);
  }
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;
  ~Condition() { pthread_cond_destroy(&condition_); }

  void Notify() { pthread_cond_broadcast(&condition_); }
  void NotifyOne() { pthread_cond_signal(&condition_); }

  // Both may return early for no reason. The second returns false if the deadline has passed.
  void Wait(Lock& lock) { pthread_cond_wait(&condition_, lock.mutex()->native_handle()); }
  bool WaitUntil(Lock& lock, std::chrono::steady_clock::time_point deadline) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(deadline);
    const timespec until{seconds.time_since_epoch().count(),
                         std::chrono::nanoseconds(deadline - seconds).count()};
    return pthread_cond_timedwait(&condition_, lock.mutex()->native_handle(), &until) == 0;
  }

 private:
  pthread_cond_t condition_{};
};

}  // namespace banditd
