#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "server/base/mutex.h"

namespace banditd {

// Shares a limit on the memory of unfinished calls among connections. Each may hold up to half of
// what is still free, so a few greedy ones never take it all. This is the dynamic threshold of
// Choudhury and Hahne (1998). Thread-safe.
class MemoryBudget {
 public:
  enum class Need {
    // A new call that may take megabytes.
    kLargeCall,
    // A call that cannot. A connection that holds next to nothing may always make one.
    kSmallCall,
    // More work on a call that was let in, for which the threshold is twice as high.
    kMoreWork,
  };

  explicit MemoryBudget(int64_t limit) : limit_(limit) {}

  // Whether every connection has room. It takes no lock.
  bool IsAmple() const { return 3 * total_.load(std::memory_order_relaxed) < limit_; }
  bool HasRoom(const std::string& connection, Need need) const;

  // The error for a call that finds no room.
  static absl::Status Exhausted();

  // `bytes` is negative to give memory back.
  void Charge(const std::string& connection, int64_t bytes);

 private:
  const int64_t limit_;
  // It is written with the mutex held.
  std::atomic<int64_t> total_ = 0;
  mutable Mutex mutex_;
  absl::flat_hash_map<std::string, int64_t> held_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace banditd
