#include "server/policy/plans/thompson.h"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "server/policy/models/arm_priors.h"
#include "server/policy/models/change_points.h"
#include "server/policy/models/comebacks.h"
#include "server/policy/models/posterior.h"
#include "server/policy/numeric/alias_table.h"
#include "server/policy/plans/probability_matching.h"

namespace banditd {
namespace {

// Thompson sampling explores more than pays over a finite horizon. A sharper posterior alone would
// sometimes drop the best arm for good, so arms are also raised by a bonus that grows with the
// experiment. The horizon is kHorizonShare of the clicks so far, counted from kHorizonOnset, and
// falls with the root of the number of arms. All these were chosen together, on the worlds
// of tests/bench/regret_bench.cc and worlds_bench.cc, where the regret is flat around them.
constexpr double kSharpness = 12;
constexpr double kOptimism = 0.7;
constexpr double kHorizonShare = 0.15;
constexpr double kHorizonOnset = 100;
// Doubt about an arm's delays ends with time and not with traffic. So it earns no bonus, and is
// sharpened less.
constexpr double kExposureSharpness = 2.3;

// Only some selections get a score, so an arm is taken to be owed as many as the average would get.
std::vector<double> PendingObservations(const PolicyInput& input, const DelayModel& delays) {
  if (input.experiment.reward().kind() != v1::Reward::SCORE) return delays.PendingSelections();
  const Sums total = input.statistics.learned.Total();
  const double share =
      static_cast<double>(total.rewards + 1) / static_cast<double>(total.selections + 1);
  std::vector<double> owed(input.arms);
  for (const auto& [arm, sums] : input.statistics.learned)
    owed[arm] = std::max(
        0.0, share * static_cast<double>(sums.selections) - static_cast<double>(sums.rewards));
  return owed;
}

Reshaping ReshapingFor(const Observations& observations, size_t active,
                       std::span<const double> pending) {
  double clicks = kHorizonOnset;
  for (const auto& cell : observations.cells) clicks += std::max(cell.clicks, 0.0);
  const double pairs = std::max(static_cast<double>(active) / 2, 1.0);
  return {.sharpness = kSharpness,
          .exposure_sharpness = kExposureSharpness,
          .optimism = kOptimism,
          .horizon = kHorizonShare * clicks / std::sqrt(pairs),
          .pending = pending};
}

// The posterior under one hypothesis about change points, with that hypothesis's probability.
struct MixtureComponent {
  Posterior posterior;
  double probability;
  int changed_arm;
};

class ThompsonPlan final : public ProbabilityMatchingPlan {
 public:
  ThompsonPlan(const PolicyInput& input, std::vector<double> means,
               std::vector<MixtureComponent> components, Comebacks comebacks)
      : ProbabilityMatchingPlan(input, std::move(means)),
        plain_(input.active.size()),
        components_(std::move(components)),
        comebacks_(std::move(comebacks)) {
    if (input.active.empty()) return;
    plain_leader_ = ComputeProbabilities({.arms = input.active}, plain_);
    plain_table_ = AliasTable(plain_);
  }

  void FillProbabilities(const Query& query, std::span<double> probabilities) const override {
    if (!query.plain) return ProbabilityMatchingPlan::FillProbabilities(query, probabilities);
    std::ranges::copy(plain_, probabilities.begin());
  }

  Choice Draw(const Query& query, Random& random, const DrawRecord& record) const override {
    if (!query.plain) return ProbabilityMatchingPlan::Draw(query, random, record);
    assert(query.IsValid() && query.arms.size() == plain_.size());
    const size_t i = plain_table_.Draw(random);
    return {query.arms[i], query.arms[i] == plain_leader_, plain_[i]};
  }

  void Prefetch() const override {
    plain_table_.Prefetch();
    PrefetchStart(plain_);
  }

 private:
  int Integrate(const Query& query, std::span<double> probabilities) const override {
    // A hypothesis about an arm that is not eligible ranks the others much as the first does.
    double remaining = 1;
    for (const MixtureComponent& component : std::span(components_).subspan(1)) {
      if (!std::ranges::binary_search(query.arms, component.changed_arm)) continue;
      component.posterior.AddProbabilityBest(query, component.probability, probabilities);
      remaining -= component.probability;
    }
    components_.front().posterior.AddProbabilityBest(query, remaining, probabilities);
    const int leader = Leader(query);
    comebacks_.Mix(query, leader, probabilities);
    return leader;
  }

  AliasTable plain_table_;
  int plain_leader_ = kNoArm;
  std::vector<double> plain_;
  const std::vector<MixtureComponent> components_;
  const Comebacks comebacks_;
};

}  // namespace

std::unique_ptr<Plan> PlanThompson(const PolicyInput& input) {
  const DelayModel delays(input);
  Observations observations = Observations::From(input, delays);
  PrependPriors(input, observations);
  ChangePointFit fit = FitWithChangePoints(observations, input.active, BaseRatePrior::kLearned);
  Comebacks comebacks(observations, fit, input.active, TypicalBids::Of(input));
  const RewardScale scale = observations.scale;
  std::vector<double> means(input.arms);
  for (int arm = 0; arm < input.arms; ++arm) means[arm] = scale.Reward(fit.model.rates[arm]);

  const std::vector<double> pending = PendingObservations(input, delays);
  const Reshaping reshaping = ReshapingFor(observations, input.active.size(), pending);
  std::vector<MixtureComponent> components;
  for (const RateHypothesis& hypothesis :
       MixChangePoints(std::move(observations), std::move(fit), BaseRatePrior::kLearned))
    components.push_back({Posterior(scale, hypothesis.model, reshaping), hypothesis.probability,
                          hypothesis.changed_arm});
  return std::make_unique<ThompsonPlan>(input, std::move(means), std::move(components),
                                        std::move(comebacks));
}

}  // namespace banditd
