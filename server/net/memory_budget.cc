#include "server/net/memory_budget.h"

namespace banditd {

bool MemoryBudget::HasRoom(const std::string& connection, Need need) const {
  const Lock lock(mutex_);
  const int64_t free = limit_ - total_;
  const auto found = held_.find(connection);
  const int64_t held = found == held_.end() ? 0 : found->second;
  // Under a limit of 512 MiB, this allowance is enough for 60 waiting calls.
  if (need == Need::kSmallCall && held <= limit_ / 2048) return true;
  return (need == Need::kMoreWork ? held : 2 * held) < free;
}

absl::Status MemoryBudget::Exhausted() {
  return absl::ResourceExhaustedError(
      "too much memory is held by unfinished calls and unread answers; read them, or send less at "
      "once");
}

void MemoryBudget::Charge(const std::string& connection, int64_t bytes) {
  const Lock lock(mutex_);
  total_ += bytes;
  const int64_t held = held_[connection] += bytes;
  if (held == 0) held_.erase(connection);
}

}  // namespace banditd
