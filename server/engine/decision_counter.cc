#include "server/engine/decision_counter.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace banditd {

void DecisionCounter::SetTime(Millis now, Millis grain, int arms) {
  if (empty()) waiting_since_ = now;
  closed_.as_of = std::max(closed_.as_of, now);
  counts_.resize(std::max(counts_.size(), 2 * static_cast<size_t>(arms)));

  const uint64_t width = std::bit_floor<uint64_t>(std::max(grain, (now - waiting_since_) / 4));
  if (static_cast<uint64_t>(first_ ^ now) >= width || first_ / kHour != now / kHour) ClosePeriod();
  first_ = touched_.empty() ? now : std::min(first_, now);
  last_ = touched_.empty() ? now : std::max(last_, now);
}

void DecisionCounter::ClosePeriod() {
  if (touched_.empty()) return;
  std::ranges::sort(touched_);
  ArmSums running;
  running.reserve(touched_.size());
  ArmSums& hour = closed_.hours[first_ / kHour];
  hour.reserve(touched_.size());
  for (const int slot : touched_) {
    hour[slot / 2].selections += counts_[slot];
    (slot % 2 == 1 ? running : closed_.unlearned)[slot / 2].selections +=
        std::exchange(counts_[slot], 0);
  }
  touched_.clear();
  if (running.empty()) return;
  closed_.learned += running;
  closed_.history.At(first_, last_) += running;
}

Statistics DecisionCounter::Take() {
  ClosePeriod();
  return std::exchange(closed_, {});
}

}  // namespace banditd
