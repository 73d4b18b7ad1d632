#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "server/engine/commit/clock.h"

namespace banditd {

// Tells the time as the steady clock plus an offset. The offset follows the wall clock's drift at
// once, and a step only when that has lasted and the database's clock, if there is one, agrees. A
// server that starts far from the database's clock takes the database's time, so that all replicas
// tell the same.
class GuardedClock final : public Clock {
 public:
  using Source = std::function<Millis()>;

  explicit GuardedClock(Source wall = SystemTime, Source steady = TimeSinceBoot);

  Millis Now() const override { return steady_() + offset_.load(std::memory_order_relaxed); }
  Millis Steady() const override { return steady_(); }
  bool InDoubt() const override { return in_doubt_; }
  Millis Skew() const override { return wall_() - Now(); }
  void Check(std::optional<Millis> database_time) override;

 private:
  // A step of the wall clock that has not been followed.
  struct Step {
    Millis offset;
    Millis since;
  };

  void Follow(Millis wall_offset, Millis steady);
  bool DatabaseAgrees(Millis offset) const;

  const Source wall_;
  const Source steady_;
  // Each offset is a clock's time less the steady clock's.
  std::atomic<Millis> offset_;
  std::optional<Millis> database_offset_;
  std::optional<Step> step_;
  std::atomic<bool> in_doubt_ = false;
};

}  // namespace banditd
