#pragma once

#include <span>
#include <vector>

#include "server/policy/models/observations.h"
#include "server/policy/models/rate_model.h"
#include "server/policy/numeric/normal.h"
#include "server/policy/numeric/win_probabilities.h"
#include "server/policy/plan.h"

namespace banditd {

// A normal approximation to the posterior of each arm's mean reward. The cube root of a Gamma
// variable is close to normal (Wilson and Hilferty, 1931). If its shape is 1 / variance, then
//   cbrt(reward) ~ Normal(root * (1 - variance / 9), root * sqrt(variance / 9)),  root = cbrt(mean)
// Where rewards can be negative, the reward itself is taken as normal. The class is immutable.
class Posterior {
 public:
  // Each arm's variance is divided by
  //   1 + (sharpness - 1) * data_weight
  // Scaling the variance is the posterior reshaping of Chapelle and Li (2011). Phasing it in by
  // data_weight, so that new arms are still explored, is the project's own heuristic.
  Posterior(const RewardScale& scale, RateModel model, double sharpness);

  // Adds `weight` times the probability that each of the query's arms has the best mean times bid.
  void AddProbabilityBest(const Query& query, double weight, std::span<double> probabilities) const;

 private:
  // Returns the arm's posterior, given the variance of its log rate before sharpening.
  Normal PosteriorOf(int arm, double log_variance) const;

  const double origin_;
  const double sharpness_;
  const RateModel model_;
  // Each arm's mean reward, or its cube root.
  std::vector<double> centres_;
  // This is empty if the arms are correlated, as their posteriors then depend on the query.
  std::vector<Normal> independent_;
};

// Returns the quantile, at the standard normal score `z`, of a Gamma variable whose mean is 1.
double GammaQuantile(double variance, double z);

}  // namespace banditd
