#pragma once

#include <cmath>

namespace banditd {

// Returns the probability that has these log odds.
inline double Logistic(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }

}  // namespace banditd
