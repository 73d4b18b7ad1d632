#pragma once

#include <span>
#include <vector>

#include "server/policy/models/observations.h"
#include "server/policy/models/rate_model.h"
#include "server/policy/numeric/normal.h"
#include "server/policy/numeric/win_probabilities.h"
#include "server/policy/plan.h"

namespace banditd {

// How a posterior is reshaped before arms are compared. The defaults leave it as it is.
struct Reshaping {
  // The variance of an arm's log rate is divided by
  //   1 + (sharpness - 1) * data_weight
  // Scaling the variance is from Chapelle and Li (2011). Phasing it in by data_weight, so that new
  // arms are still explored, is the project's own heuristic.
  double sharpness = 1;
  // The same for the variance that comes from an uncertain exposure.
  double exposure_sharpness = 1;
  // An arm's log rate is raised by
  //   sqrt(v * optimism * log(1 + horizon * v))
  // which has the form of a finite-horizon Gittins index (Lattimore, 2016), with `horizon` in
  // clicks. v is the variance that will be left once the arm's `pending` observations are in, so
  // that an arm is not given more and more traffic while its rewards are on their way.
  double optimism = 0;
  double horizon = 0;
  // It has an entry for each arm, or none.
  std::span<const double> pending;
};

// A normal approximation to the posterior of each arm's mean reward. The cube root of a Gamma
// variable is close to normal (Wilson and Hilferty, 1931). If its shape is 1 / variance, then
//   cbrt(reward) ~ Normal(root * (1 - variance / 9), root * sqrt(variance / 9)),  root = cbrt(mean)
// Where rewards can be negative, the reward itself is taken as normal. The class is immutable.
class Posterior {
 public:
  Posterior(const RewardScale& scale, RateModel model, const Reshaping& reshaping);

  // Adds `weight` times the probability that each of the query's arms has the best mean times bid.
  void AddProbabilityBest(const Query& query, double weight, std::span<double> probabilities) const;

 private:
  // Returns the arm's posterior, given the variance of its log rate before reshaping.
  Normal PosteriorOf(int arm, double log_variance) const;

  const double origin_;
  const RateModel model_;
  // Each arm's mean reward, or its cube root.
  std::vector<double> centres_;
  // The standard deviations by which each arm is raised.
  std::vector<double> bonuses_;
  // For each arm: the factor on the variance of its log rate, and the variance from its exposure.
  struct Sharpened {
    double narrowing;
    double exposure_variance;
  };
  std::vector<Sharpened> sharpened_;
  // This is empty if the arms are correlated, as their posteriors then depend on the query.
  std::vector<Normal> independent_;
};

// Returns the quantile, at the standard normal score `z`, of a Gamma variable whose mean is 1.
double GammaQuantile(double variance, double z);

}  // namespace banditd
