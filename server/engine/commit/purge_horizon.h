#pragma once

#include <algorithm>
#include <optional>

#include "server/engine/commit/clock.h"

namespace banditd {

// The time up to which old state may be erased. It follows the clock, but gains on the steady clock
// by only a quarter, so a clock that is wrong for a while erases little. Each record of the commit
// log carries it, which keeps that true across restarts and replicas. Not thread-safe.
class PurgeHorizon {
 public:
  // Returns the time to purge by, or nothing while the clock is in doubt.
  std::optional<Millis> Advance(const Clock& clock) {
    const Millis steady = clock.Steady();
    const Millis elapsed = steady - last_steady_.value_or(steady);
    last_steady_ = steady;
    if (clock.InDoubt()) return std::nullopt;
    const Millis now = clock.Now();
    time_ = time_ == 0 ? now : std::max(time_, std::min(now, time_ + elapsed + elapsed / 4));
    return std::min(time_, now);
  }

  // Takes the horizon that a record carried.
  void AddRecorded(Millis time) {
    recorded_ = std::max(recorded_, time);
    if (time <= time_) return;
    time_ = time;
    // Another replica has accounted for the time that has passed, and it must not count twice.
    last_steady_.reset();
  }

  // It is 0 until there has been one.
  Millis time() const { return time_; }
  // Whether an idle server should write a record, so that its next start is not far behind.
  bool NeedsRecord() const { return recorded_ != 0 && time_ > recorded_ + kHour; }

 private:
  Millis time_ = 0;
  Millis recorded_ = 0;
  std::optional<Millis> last_steady_;
};

}  // namespace banditd
