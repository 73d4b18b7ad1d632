// The distributions of a simulated reward's size and delay.
#pragma once

#include <optional>

#include "server/base/random.h"
#include "server/base/time.h"

namespace banditd {

// Draws exp(spread * z - spread^2 / 2), with z standard normal. Its mean is 1.
double LogNormalNoise(double spread, Random& random);

// The time from a decision to its reward.
struct DelayDistribution {
  // Draws mean * LogNormalNoise(spread) or, without a spread, the exponential -mean * ln(1 - u),
  // with u uniform on [0, 1). A mean of 0 takes nothing from `random`.
  Millis Draw(Random& random) const;

  // Returns the probability that a delay is at most `time`:
  //   exponential:  1 - exp(-time / mean)
  //   log-normal:   Phi(ln(time / mean) / spread + spread / 2)
  double Cdf(Millis time) const;

  // In milliseconds.
  double mean = 0;
  std::optional<double> spread;
};

}  // namespace banditd
