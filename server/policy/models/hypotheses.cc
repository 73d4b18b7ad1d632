#include "server/policy/models/hypotheses.h"

#include <algorithm>
#include <utility>

#include "server/policy/models/change_points.h"

namespace banditd {
namespace {

// This is the probability of change points that a plan has applied and the cautious fit has not.
constexpr double kDisputed = 0.5;
// A false alarm costs a plan clicks, and an interval only some width. So change points are
// suspected at this lower penalty, which was chosen on the worlds of tests/bench/worlds_bench.cc.
constexpr double kSuspicionPenalty = 5;
// With many arms some are always suspected, and each costs a pass over the data. So only this many
// of the likeliest count.
constexpr size_t kMaxSuspects = 4;

}  // namespace

std::vector<Hypothesis> FitHypotheses(Observations observations, std::span<const int> active) {
  std::vector<Hypothesis> hypotheses{{.observations = observations, .probability = 1}};
  Hypothesis& cautious = hypotheses.front();
  cautious.model = FitWithChangePoints(cautious.observations, active, BaseRatePrior::kWeak).model;

  const std::vector<ChangePoint> candidates =
      FitWithChangePoints(observations, active, BaseRatePrior::kLearned).candidates;
  double changed = observations.splits.size() > cautious.observations.splits.size() ? kDisputed : 0;
  if (!candidates.empty()) {
    changed = std::max(changed, candidates.front().probability);
    observations.Split(candidates.front().arm, candidates.front().period);
  }
  if (changed == 0) return hypotheses;
  cautious.probability -= changed;
  RateModel model = RateModel::Fit(observations, {BaseRatePrior::kWeak});
  hypotheses.push_back({std::move(observations), std::move(model), changed});
  return hypotheses;
}

std::vector<Hypothesis> FitAlternatives(Observations observations, std::span<const int> active) {
  ChangePointFit fit =
      FitWithChangePoints(observations, active, BaseRatePrior::kLearned, kSuspicionPenalty);
  std::vector<Hypothesis> alternatives{{observations, std::move(fit.model)}};
  if (fit.candidates.empty()) return alternatives;

  fit.candidates.resize(std::min(fit.candidates.size(), kMaxSuspects));
  for (const ChangePoint& candidate : fit.candidates)
    observations.Split(candidate.arm, candidate.period);
  RateModel model = RateModel::Fit(observations, {BaseRatePrior::kLearned});
  alternatives.push_back({std::move(observations), std::move(model)});
  return alternatives;
}

}  // namespace banditd
