#pragma once

#include <span>

namespace banditd {

// The empirical Bayes prior for an arm's rate, which is Gamma(shape = clicks, rate = exposure()).
// Its coefficient of variation is 1 / sqrt(clicks).
struct RatePrior {
  // Estimates the prior from the clicks and the exposure of each series.
  static RatePrior Estimate(std::span<const double> clicks, std::span<const double> exposure);

  double mean = 1;
  double clicks = 1;
  // The posterior probability that all the rates are the same, which the Gamma leaves out.
  double probability_equal = 0;

  double exposure() const { return clicks / mean; }
};

}  // namespace banditd
