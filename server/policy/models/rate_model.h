// A Poisson model with a multiplicative effect for each series s and each period p:
//   clicks(s, p) ~ Poisson(exposure(s, p) * base[p] * rates[s])
//   rates[s] ~ Gamma(prior.clicks, prior.exposure()),  base[p] ~ Gamma(base_shape, base_shape)
// Both priors are estimated from the data (empirical Bayes), so arms are compared within periods to
// the extent that the base rate is seen to vary. The weak case is a base rate that scales arms by
// different factors, such as a creative that works only at night.
//
// Targeted decisions give each arm traffic of its own quality, so their cells count only as far as
// that quality is seen to be alike. They compare the arms through their wins, in which the
// request's base rate cancels.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "server/policy/models/observations.h"
#include "server/policy/models/rate_covariance.h"

namespace banditd {

// A rate counts as constant until its periods' overdispersion exceeds this many standard errors. It
// is the conventional two, which noise alone exceeds a few times in a hundred.
inline constexpr double kOverdispersionMargin = 2;

// This selects how strongly the base rates are shrunk towards 1.
enum class BaseRatePrior {
  // base_shape is estimated from the variation between periods. Targeted cells count as far as the
  // data allow. This gives the lower regret.
  kLearned,
  // base_shape is 1 or less, so a varying base rate is not mistaken for a difference between arms.
  // Nor is the quality of targeted traffic.
  kWeak,
};

struct RateOptions {
  BaseRatePrior base_rate_prior = BaseRatePrior::kLearned;
  // Without this the rates have almost no prior, and so are not drawn towards each other.
  bool shrink = true;
};

// What a win adds to the score of its winner's log rate, and takes from its loser's, with the
// Fisher information for their difference. The weights are those of the conditional likelihood
// where the request's mean rate is the greater of the two.
struct WinScore {
  WinScore(const Observations::Win& win, std::span<const double> rates) {
    const double winner = rates[win.winner];
    const double loser = rates[win.loser];
    score = win.clicks * loser / std::max(winner, loser);
    information = std::abs(win.clicks) * std::min(winner, loser) / (winner + loser);
  }

  double score;
  double information;
};

struct RateModel {
  // Finds the posterior mode of the logarithms of the rates and the base rates. For a constant base
  // rate that is the conjugate posterior mean:
  //   rates[s] = (prior.clicks + clicks[s]) / (prior.exposure() + exposure[s])
  static RateModel Fit(const Observations& observations, RateOptions options);

  // Each series' rate when the base rate is at its average.
  std::vector<double> rates;
  RateCovariance covariance;
  // The weight of each series' own data in its rate, beside the prior's.
  std::vector<double> data_weight;
  // Each period's base rate. Their mean, weighted by expected clicks, is 1.
  std::vector<double> base;
  // For each arm, the variance of its log rate that comes from an uncertain exposure.
  std::vector<double> exposure_variances;
  // For each series, how much better its traffic was than the average. It is 1 unless it was
  // targeted.
  std::vector<double> traffic_quality;
  // The posterior probability that all series have the same rate. The estimates leave it out.
  double probability_equal = 0;
};

}  // namespace banditd
