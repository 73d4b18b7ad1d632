#pragma once

#include <cstdint>
#include <random>

namespace bandit::v1 {}

namespace banditd {

namespace v1 = ::bandit::v1;

// A duration, or a time since the Unix epoch, in milliseconds.
using Millis = int64_t;

inline constexpr Millis kSecond = 1000;
inline constexpr Millis kHour = 3600 * kSecond;
inline constexpr Millis kDay = 24 * kHour;

// An arm's number is its rank by age in its experiment, and is never reused.
inline constexpr int kNoArm = -1;

// A 95% interval reaches this many standard deviations each way.
inline constexpr double kZ95 = 1.96;

using Random = std::mt19937_64;

// Uniform on [0, 1).
inline double Uniform(Random& random) { return static_cast<double>(random() >> 11) * 0x1p-53; }

// Uniform on 0 to `size` - 1.
inline size_t UniformIndex(Random& random, size_t size) {
  return static_cast<size_t>(Uniform(random) * static_cast<double>(size));
}

}  // namespace banditd
