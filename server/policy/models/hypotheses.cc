#include "server/policy/models/hypotheses.h"

#include <algorithm>
#include <utility>

#include "server/policy/models/change_points.h"

namespace banditd {
namespace {

// A false alarm costs a plan clicks, and a report only some width. So change points are suspected
// at this lower penalty, which was chosen on the worlds of tests/bench/worlds_bench.cc.
constexpr double kSuspicionPenalty = 5;
// With many arms some are always suspected, and each costs a pass over the data. So only this many
// of the likeliest count.
constexpr size_t kMaxSuspects = 4;

}  // namespace

// The last hypothesis has the suspected change points, and the probability of the likeliest. The
// cautious fit and a fit like a plan's share the rest equally.
std::vector<Hypothesis> FitHypotheses(Observations observations, std::span<const int> active) {
  Observations cautious = observations;
  ChangePointFit weak = FitWithChangePoints(cautious, active, BaseRatePrior::kWeak);
  ChangePointFit learned =
      FitWithChangePoints(observations, active, BaseRatePrior::kLearned, kSuspicionPenalty);
  std::vector<Hypothesis> hypotheses;
  const double changed = learned.candidates.empty() ? 0 : learned.candidates.front().probability;
  hypotheses.push_back({std::move(cautious), std::move(weak.model), (1 - changed) / 2});
  hypotheses.push_back({observations, std::move(learned.model), (1 - changed) / 2});
  if (learned.candidates.empty()) return hypotheses;

  learned.candidates.resize(std::min(learned.candidates.size(), kMaxSuspects));
  for (const ChangePoint& candidate : learned.candidates)
    observations.Split(candidate.arm, candidate.period);
  RateModel model = RateModel::Fit(observations, {BaseRatePrior::kLearned});
  hypotheses.push_back({std::move(observations), std::move(model), changed});
  return hypotheses;
}

}  // namespace banditd
