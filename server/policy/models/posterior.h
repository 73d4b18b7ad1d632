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
  Posterior(const RewardScale& scale, const RateModel& model, const Reshaping& reshaping);

  // Adds `weight` times the probability that each of the query's arms has the best mean times bid.
  void AddProbabilityBest(const Query& query, double weight, std::span<double> probabilities) const;

 private:
  struct Arm {
    // Its mean reward, or the cube root of that.
    double centre;
    // The standard deviations by which it is raised.
    double bonus;
    // The factor on the variance of its log rate, and the variance from its exposure.
    double narrowing;
    double exposure_variance;
  };

  // Sets the posteriors of the query's arms' values, given the variances of their log rates before
  // reshaping.
  void FillValues(const Query& query, const double* log_variances, Normal* values) const;

  const double origin_;
  const RateCovariance covariance_;
  std::vector<Arm> arms_;
};

// Returns the quantile, at the standard normal score `z`, of a Gamma variable whose mean is 1.
double GammaQuantile(double variance, double z);

}  // namespace banditd
