#pragma once

#include <bit>
#include <cstdint>

namespace banditd {

// Returns the cube root of a number that is not negative, within a few parts in 100,000. Dividing
// the exponent by three gives a first guess (Kahan, 1991), and one step of Halley's method cubes
// its error. It is several times as fast as std::cbrt(), and a loop of it can be vectorised.
inline double RoughCubeRoot(double x) {
  constexpr uint32_t kBias = 715'094'163;
  const auto high_bits = static_cast<uint32_t>(std::bit_cast<uint64_t>(x) >> 32);
  const auto guess = std::bit_cast<double>(uint64_t{high_bits / 3 + kBias} << 32);
  const double cube = guess * guess * guess;
  const double root = guess * ((cube + 2 * x) / (2 * cube + x));
  return x < 1e-200 ? 0 : root;
}

}  // namespace banditd
