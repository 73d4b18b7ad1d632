// The model of an experiment with features. The linear model says how an arm's reward depends on
// the context, and knows nothing of time. The rate model follows time, delays and targeting, and
// knows nothing of contexts. So they are fitted in turn, each on data that the other has corrected,
// which is one round of backfitting. The weak case is a change in a small segment alone, which is
// found only once it moves the arm's whole rate.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "server/policy/models/change_points.h"
#include "server/policy/models/comebacks.h"
#include "server/policy/models/linear_model.h"
#include "server/policy/plan.h"

namespace banditd {

// The constructor fits the model. It is immutable after that, so any thread may call it.
class ContextModel {
 public:
  ContextModel(const PolicyInput& input, const DelayModel& delays, BaseRatePrior base_rate_prior);

  const LinearModel& linear() const { return *linear_; }
  const Comebacks& comebacks() const { return *comebacks_; }

  // Adds the probability that each of the query's arms has the best mean times bid, with variances
  // divided by `sharpness`. Returns the arm with the best mean times bid.
  int AddProbabilityBest(const Query& query, double sharpness,
                         std::span<double> probabilities) const;

  // Sets the posterior of each arm's mean reward in a context.
  void Predict(Context context, std::span<const int> arms, std::span<Normal> posteriors) const;

  // Weights each rival by how well the query's context suits it. Their wins then compare the arms'
  // rates in the average context.
  void WeighRivals(const Query& query, int drawn, ArmShares& rivals) const;

 private:
  // Adds to the linear model's posteriors what a hypothesis of the rate model knows beyond it.
  void Adjust(const RateModel& rates, std::span<const int> arms,
              std::span<Normal> posteriors) const;

  std::unique_ptr<LinearModel> linear_;
  std::unique_ptr<Comebacks> comebacks_;
  std::vector<RateHypothesis> hypotheses_;
  // Each arm's mean in the average context, measured from the origin.
  std::vector<double> levels_;
  // Whether the first hypothesis adds nothing to the linear model.
  bool is_linear_ = true;
};

}  // namespace banditd
