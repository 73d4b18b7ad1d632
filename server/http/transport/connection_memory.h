#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "server/net/memory_budget.h"

namespace banditd {

// The memory that one connection holds in requests and responses. It is charged to a shared budget
// in steps, so that small calls take no lock. Not thread-safe.
class ConnectionMemory {
 public:
  // `name` must outlive it.
  ConnectionMemory(MemoryBudget& budget, const std::string& name) : budget_(&budget), name_(name) {}
  ConnectionMemory(const ConnectionMemory&) = delete;
  ConnectionMemory& operator=(const ConnectionMemory&) = delete;
  ~ConnectionMemory() { Charge(0); }

  // Sets one part of it, whose earlier size is `part`.
  void Resize(size_t& part, size_t bytes) {
    held_ += bytes - std::exchange(part, bytes);
    if (held_ > charged_ + kStep) Charge(held_);
  }

  // Charges another budget from now on.
  void MoveTo(MemoryBudget& budget) {
    if (&budget == budget_) return;
    Charge(0);
    budget_ = &budget;
  }
  bool IsChargedTo(const MemoryBudget& budget) const { return &budget == budget_; }

  // Makes the charge exact. Call it before the connection waits.
  void Settle() { Charge(held_ <= kFree ? 0 : held_); }

  // Whether it may take more. A connection that holds next to nothing always may.
  bool HasRoom() const {
    return held_ <= kFree || budget_->IsAmple() ||
           budget_->HasRoom(name_, MemoryBudget::Need::kLargeCall);
  }

 private:
  static constexpr size_t kFree = size_t{8} << 10;
  static constexpr size_t kStep = size_t{128} << 10;

  void Charge(size_t bytes) {
    const auto more = static_cast<int64_t>(bytes - std::exchange(charged_, bytes));
    if (more != 0) budget_->Charge(name_, more);
  }

  MemoryBudget* budget_;
  const std::string& name_;
  size_t held_ = 0;
  size_t charged_ = 0;
};

}  // namespace banditd
