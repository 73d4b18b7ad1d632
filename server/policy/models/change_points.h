// Detects change points in an arm's own rate, by scanning a score test over the boundaries between
// periods. Only a comparison with other arms in the same periods can establish one. When an arm
// with nearly all the traffic falls, the base rate may have fallen instead, so without evidence
// from other arms the probability is at most 1/2. Thompson sampling then sends them traffic, which
// resolves it.
#pragma once

#include <span>
#include <vector>

#include "server/policy/models/observations.h"
#include "server/policy/models/rate_model.h"
#include "server/policy/models/residuals.h"

namespace banditd {

// This is the prior log odds against a change point at any one boundary. A lower value finds change
// points sooner, but discards more history on false alarms. It was chosen on the standard scenarios
// of tests/bench/regret_bench.cc.
inline constexpr double kChangePointPenalty = 8;

struct ChangePoint {
  int arm;
  // This is the first period after the change point.
  size_t period;
  double probability;
};

struct ChangePointFit {
  RateModel model;
  Residuals residuals;
  // The change points that were not applied, with the likeliest first.
  std::vector<ChangePoint> candidates;
};

// Fits the model, splits `observations` at each change point that is nearly certain, and fits
// again. With BaseRatePrior::kWeak, only comparisons with other arms count as evidence. Such
// comparisons must overcome `penalty`.
ChangePointFit FitWithChangePoints(Observations& observations, std::span<const int> active,
                                   BaseRatePrior base_rate_prior,
                                   double penalty = kChangePointPenalty);

struct RateHypothesis {
  RateModel model;
  double probability;
  // The arm whose candidate change point it applies, if any.
  int changed_arm = kNoArm;
};

// Returns the fitted model and, if it has a candidate, the model with the likeliest one applied.
std::vector<RateHypothesis> MixChangePoints(Observations observations, ChangePointFit fit,
                                            BaseRatePrior base_rate_prior);

}  // namespace banditd
