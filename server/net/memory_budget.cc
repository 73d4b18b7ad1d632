#include "server/net/memory_budget.h"

namespace banditd {

bool MemoryBudget::HasRoom(const std::string& connection, Need need) const {
  const Lock lock(mutex_);
  const int64_t free = limit_ - total_;
  const auto held = held_.find(connection);
  if (held == held_.end()) return free > 0 || need == Need::kSmallCall;
  return held->second < (need == Need::kMoreWork ? free : free / 2);
}

void MemoryBudget::Charge(const std::string& connection, int64_t bytes) {
  const Lock lock(mutex_);
  total_ += bytes;
  if ((held_[connection] += bytes) == 0) held_.erase(connection);
}

}  // namespace banditd
