#include "server/policy/models/hypotheses.h"

#include <utility>

#include "server/policy/models/change_points.h"

namespace banditd {
namespace {

// A false alarm costs a plan clicks, and a report only some width. So change points are suspected
// at this lower penalty, which was chosen on the worlds of tests/bench/worlds_bench.cc.
constexpr double kSuspicionPenalty = 5;

}  // namespace

// The last hypothesis has every suspected change point, and the probability of the likeliest. The
// cautious fit and a fit like a plan's share the rest equally.
Hypotheses Hypotheses::Fit(Observations observations, std::span<const int> active) {
  Observations cautious = observations;
  ChangePointFit weak = FitWithChangePoints(cautious, active, BaseRatePrior::kWeak);
  ChangePointFit learned =
      FitWithChangePoints(observations, active, BaseRatePrior::kLearned, kSuspicionPenalty);
  Hypotheses hypotheses{.comebacks = Comebacks(observations, learned, active)};

  const double changed = learned.candidates.empty() ? 0 : learned.candidates.front().probability;
  hypotheses.fits.push_back({std::move(cautious), std::move(weak.model), (1 - changed) / 2});
  hypotheses.fits.push_back({observations, std::move(learned.model), (1 - changed) / 2});
  if (learned.candidates.empty()) return hypotheses;

  for (const ChangePoint& candidate : learned.candidates)
    observations.Split(candidate.arm, candidate.period);
  RateModel model = RateModel::Fit(observations, {BaseRatePrior::kLearned});
  hypotheses.fits.push_back({std::move(observations), std::move(model), changed});
  return hypotheses;
}

}  // namespace banditd
