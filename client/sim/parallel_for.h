#pragma once

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"

namespace banditd {

// Calls `work` with each of 0 to `count` - 1, on up to `threads` threads, and waits for them.
inline void ParallelFor(int count, int threads, absl::FunctionRef<void(int)> work) {
  std::atomic<int> next = 0;
  std::vector<std::jthread> workers(std::clamp(threads, 0, count));
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      for (int i = next++; i < count; i = next++) work(i);
    });
  }
}

}  // namespace banditd
