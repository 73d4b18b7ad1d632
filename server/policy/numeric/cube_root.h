#pragma once

#include <bit>
#include <cstdint>

namespace banditd {

// Returns the cube root of a number that is not negative, within a few parts in 100,000. Dividing
// the exponent by three gives a first guess (Kahan, 1991), and one step of Halley's method cubes
// its error. It is several times as fast as std::cbrt() or std::pow().
inline double RoughCubeRoot(double x) {
  if (x < 1e-200) return 0;
  constexpr uint64_t kBias = uint64_t{715'094'163} << 32;
  const auto guess = std::bit_cast<double>(std::bit_cast<uint64_t>(x) / 3 + kBias);
  const double cube = guess * guess * guess;
  return guess * ((cube + 2 * x) / (2 * cube + x));
}

}  // namespace banditd
