#include "server/policy/models/rate_prior.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <numeric>

namespace banditd {
namespace {

// A discrete hyperprior on the coefficient of variation (standard deviation over mean) of the arms'
// rates. It peaks at 0.3, since rival creatives usually differ by tens of percent. The values are
// among those chosen on the standard scenarios of tests/bench/regret_bench.cc, several of which
// draw their rates with about that variation. The first entry, a third of the whole, is for equal
// arms.
struct CvHypothesis {
  double cv;
  double log_prior;
};
constexpr std::array<CvHypothesis, 7> kCvGrid{
    {{0, 0.3}, {0.1, -1.5}, {0.18, -0.4}, {0.3, 0}, {0.5, -0.4}, {0.9, -1.5}, {1.6, -3}}};

// This keeps the mean positive before the first click, and is too small to matter after it.
constexpr double kPseudoClicks = 1e-3;
// This is added to each count's variance, because the normal approximation would overrate one click
// where far less than one was expected. It is a judgement that discounts the smallest series.
constexpr double kVarianceFloor = 0.5;
// Factors are multiplied up to this, far short of overflow, to save a logarithm for each series.
constexpr double kMaxProduct = 1e100;

}  // namespace

// The Gamma-Poisson marginal is negative binomial. This approximates it by a normal with the same
// moments, and integrates the mean out as restricted maximum likelihood (REML) does. For each cv,
//   expected = mean * exposure,  inflation = 1 + cv^2 * expected
//   deviance = sum of [(clicks - expected)^2 / (expected * inflation + kVarianceFloor)
//                      + log(inflation)] + log(weighted_exposure / mean)
// where `mean` is the precision-weighted rate. The posterior of cv is its prior times exp(-deviance
// / 2). The result has the posterior average of `mean`, and the shape 1 / E[cv^2]. Collapsing the
// mixture into one Gamma in that way is the project's own shortcut.
RatePrior RatePrior::Estimate(std::span<const double> clicks, std::span<const double> exposure) {
  assert(clicks.size() == exposure.size());
  const double pooled = (std::reduce(clicks.begin(), clicks.end()) + 1) /
                        (std::reduce(exposure.begin(), exposure.end()) + 1);

  std::array<double, kCvGrid.size()> means{};
  std::array<double, kCvGrid.size()> log_posteriors{};
  for (size_t s = 0; s < kCvGrid.size(); ++s) {
    const double cv_squared = kCvGrid[s].cv * kCvGrid[s].cv;
    double weighted_clicks = kPseudoClicks;
    double weighted_exposure = kPseudoClicks / pooled;
    for (size_t i = 0; i < clicks.size(); ++i) {
      const double weight = 1 / (1 + cv_squared * pooled * exposure[i]);
      weighted_clicks += weight * clicks[i];
      weighted_exposure += weight * exposure[i];
    }
    const double mean = means[s] = weighted_clicks / weighted_exposure;

    double deviance = -std::log(mean / weighted_exposure);  // This is the REML term.
    double product = 1;
    for (size_t i = 0; i < clicks.size(); ++i) {
      if (exposure[i] <= 0) continue;
      const double expected = mean * exposure[i];
      const double inflation = 1 + cv_squared * expected;
      deviance +=
          (clicks[i] - expected) * (clicks[i] - expected) / (expected * inflation + kVarianceFloor);
      product *= inflation;
      if (product > kMaxProduct) {
        deviance += std::log(product);
        product = 1;
      }
    }
    log_posteriors[s] = kCvGrid[s].log_prior - (deviance + std::log(product)) / 2;
  }

  const double max_log_posterior = std::ranges::max(std::span(log_posteriors).subspan(1));
  double total = 0;
  double mean = 0;
  double cv_squared = 0;
  for (size_t s = 1; s < kCvGrid.size(); ++s) {
    const double weight = std::exp(log_posteriors[s] - max_log_posterior);
    total += weight;
    mean += weight * means[s];
    cv_squared += weight * kCvGrid[s].cv * kCvGrid[s].cv;
  }
  return {.mean = mean / total,
          .clicks = total / cv_squared,
          .probability_equal = 1 / (1 + total * std::exp(max_log_posterior - log_posteriors[0]))};
}

}  // namespace banditd
