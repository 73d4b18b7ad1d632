#pragma once

#include <algorithm>
#include <chrono>
#include <iostream>
#include <thread>
#include <utility>

#include "absl/status/statusor.h"

namespace banditd {

// Calls `is_done` at intervals until it returns true or fails. Once the server has answered, it
// waits through a restart. It fails with DEADLINE_EXCEEDED after `timeout`.
template <typename IsDone>
absl::Status Poll(std::chrono::milliseconds interval, std::chrono::milliseconds timeout,
                  IsDone is_done) {
  const auto start = std::chrono::steady_clock::now();
  for (bool first = true, was_down = false;; first = false) {
    const absl::StatusOr<bool> done = is_done();
    if (done.value_or(false)) return absl::OkStatus();
    const bool is_down =
        absl::IsUnavailable(done.status()) || absl::IsDeadlineExceeded(done.status());
    if (!done.ok() && (first || !is_down)) return done.status();
    if (!std::exchange(was_down, is_down) && is_down) std::cerr << "Waiting for the server...\n";
    const auto left = timeout - std::chrono::ceil<std::chrono::milliseconds>(
                                    std::chrono::steady_clock::now() - start);
    if (left.count() <= 0) return absl::DeadlineExceededError("the wait timed out");
    std::this_thread::sleep_for(std::min(interval, left));
  }
}

}  // namespace banditd
