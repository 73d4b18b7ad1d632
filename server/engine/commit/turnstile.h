#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "server/base/condition.h"
#include "server/base/mutex.h"

namespace banditd {

// While it is on, it lets only so many threads pass at a time, and the others sleep. The system
// shares a saturated core equally among its threads, so this is how one thread gets a larger part
// with no privilege. Thread-safe.
class Turnstile {
 public:
  // A thread has passed for as long as this lives.
  class Pass {
   public:
    // It does nothing for null.
    explicit Pass(Turnstile* turnstile)
        : turnstile_(turnstile != nullptr && turnstile->on_ ? turnstile : nullptr) {
      if (turnstile_ != nullptr) turnstile_->Enter();
    }
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass() {
      if (turnstile_ != nullptr) turnstile_->Leave();
    }

   private:
    Turnstile* const turnstile_;
  };

  explicit Turnstile(unsigned places) : free_(places) {}

  void Turn(bool on) { on_ = on; }

 private:
  void Enter() {
    Lock lock(mutex_);
    // Tickets keep the order, so that no thread waits for more than one round of the others.
    const uint64_t ticket = tickets_++;
    while (ticket >= free_) left_[ticket % left_.size()].Wait(lock);
  }

  void Leave() {
    const Lock lock(mutex_);
    left_[free_++ % left_.size()].Notify();
  }

  std::atomic<bool> on_ = false;
  Mutex mutex_;
  // A thread waits on the one for its ticket, so that few others are woken with it.
  std::array<Condition, 32> left_;
  uint64_t tickets_ ABSL_GUARDED_BY(mutex_) = 0;
  // The tickets below this may pass.
  uint64_t free_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace banditd
