#include "server/engine/commit/guarded_clock.h"

#include <spdlog/spdlog.h>

#include <cstdlib>
#include <utility>

namespace banditd {
namespace {

// Two readings in whole milliseconds differ by up to this for no reason.
constexpr Millis kRounding = 2;
// docs/production.md states these three. A smaller change of the wall clock is drift, and not a
// step.
constexpr Millis kMinStep = kSecond;
// A step is followed once it has lasted this long.
constexpr Millis kStepLasts = 30 * kSecond;
constexpr Millis kMaxDatabaseSkew = 5 * kSecond;

double Seconds(Millis millis) { return static_cast<double>(millis) / kSecond; }

}  // namespace

GuardedClock::GuardedClock(Source wall, Source steady)
    : wall_(std::move(wall)), steady_(std::move(steady)), offset_(wall_() - steady_()) {}

void GuardedClock::Check(std::optional<Millis> database_time) {
  const Millis steady = steady_();
  const Millis wall_offset = wall_() - steady;
  if (steady_() - steady > 1) return;  // The thread was held up between the readings.

  if (database_time) {
    const bool is_first = !database_offset_;
    database_offset_ = *database_time - steady;
    if (is_first && !DatabaseAgrees(offset_)) offset_ = *database_time - steady;
  }
  Follow(wall_offset, steady);

  const bool in_doubt = step_ || !DatabaseAgrees(offset_);
  if (in_doubt_.exchange(in_doubt) == in_doubt) return;
  if (!in_doubt) return spdlog::info("the time is no longer in doubt");
  if (database_offset_ && !DatabaseAgrees(wall_offset)) {
    spdlog::error("the time is in doubt: this machine's clock is {:+.1f} s from the database's",
                  Seconds(wall_offset - *database_offset_));
  } else {
    spdlog::warn("the time is in doubt: this machine's clock has stepped by {:+.1f} s",
                 Seconds(wall_offset - offset_));
  }
}

void GuardedClock::Follow(Millis wall_offset, Millis steady) {
  const Millis distance = std::abs(wall_offset - offset_);
  if (distance >= kMinStep) {
    if (!step_ || std::abs(wall_offset - step_->offset) >= kMinStep) step_ = {wall_offset, steady};
    if (steady - step_->since < kStepLasts || !DatabaseAgrees(wall_offset)) return;
  }
  step_.reset();
  if (distance > kRounding) offset_ = wall_offset;
}

bool GuardedClock::DatabaseAgrees(Millis offset) const {
  return std::abs(database_offset_.value_or(offset) - offset) <= kMaxDatabaseSkew;
}

}  // namespace banditd
