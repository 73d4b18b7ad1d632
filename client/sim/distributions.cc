#include "client/sim/distributions.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace banditd {
namespace {

// It is beyond any window, and a time plus this does not overflow.
constexpr double kMaxDelay = 1e18;

}  // namespace

double LogNormalNoise(double spread, Random& random) {
  return std::exp(spread * std::normal_distribution<double>()(random) - spread * spread / 2);
}

Millis DelayDistribution::Draw(Random& random) const {
  if (mean <= 0) return 0;
  const double factor = spread ? LogNormalNoise(*spread, random) : -std::log1p(-Uniform(random));
  return std::llround(std::min(mean * factor, kMaxDelay));
}

double DelayDistribution::Cdf(Millis time) const {
  if (mean <= 0) return 1;
  const double ratio = static_cast<double>(time) / mean;
  if (!spread) return -std::expm1(-ratio);
  if (*spread == 0) return ratio >= 1 ? 1 : 0;
  return std::erfc(-(std::log(ratio) / *spread + *spread / 2) / std::numbers::sqrt2) / 2;
}

}  // namespace banditd
