#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

namespace banditd {

// A duration, or a time since the Unix epoch, in milliseconds.
using Millis = int64_t;

inline constexpr Millis kSecond = 1000;
inline constexpr Millis kHour = 3600 * kSecond;
inline constexpr Millis kDay = 24 * kHour;

inline Millis SystemTime() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

// This is a steady clock that also counts the time for which the machine was suspended.
inline Millis TimeSinceBoot() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * kSecond + time.tv_nsec / 1'000'000;
}

}  // namespace banditd
