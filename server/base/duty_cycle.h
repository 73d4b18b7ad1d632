#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

namespace banditd {

// Keeps some background work to a tenth of the time, as a token bucket does. After a rest, the work
// may go on for `burst` at once. One thread at a time may charge it, and any may read it.
class DutyCycle {
 public:
  using Steady = std::chrono::steady_clock;

  // docs/production.md promises this share.
  static constexpr int kParts = 10;

  explicit DutyCycle(Steady::duration burst) : burst_(burst) {}

  // The time before which no more work should start.
  Steady::time_point next_start() const { return next_start_; }

  void Charge(Steady::time_point start, Steady::time_point end) {
    next_start_ = std::max(next_start(), start - kParts * burst_) + kParts * (end - start);
  }

 private:
  const Steady::duration burst_;
  std::atomic<Steady::time_point> next_start_ = Steady::time_point::min();
};

}  // namespace banditd
