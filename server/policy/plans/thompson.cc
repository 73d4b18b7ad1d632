#include "server/policy/plans/thompson.h"

#include <cassert>
#include <cmath>

#include "server/policy/models/change_points.h"
#include "server/policy/models/comebacks.h"
#include "server/policy/models/posterior.h"
#include "server/policy/numeric/alias_table.h"
#include "server/policy/plans/probability_matching.h"

namespace banditd {
namespace {

// Posterior variances are divided by up to this, because Thompson sampling explores more than pays
// over a finite horizon. It was chosen on the standard scenarios of tests/bench/regret_bench.cc. A
// higher value lowers the mean regret a little, and makes the worst runs much worse.
constexpr double kSharpness = 2.3;

// Exploring costs more with many arms, so each doubling beyond kFewArms adds this much. It was
// chosen there too.
constexpr double kSharpnessPerDoubling = 0.25;
constexpr double kFewArms = 4;

// The posterior under one hypothesis about change points, with that hypothesis's probability.
struct MixtureComponent {
  Posterior posterior;
  double probability;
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
    for (const MixtureComponent& component : components_) {
      component.posterior.AddProbabilityBest(query, component.probability, probabilities);
    }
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
  Observations observations = Observations::From(input, DelayModel(input));
  ChangePointFit fit = FitWithChangePoints(observations, input.active, BaseRatePrior::kLearned);
  Comebacks comebacks(observations, fit, input.active);
  const RewardScale scale = observations.scale;
  std::vector<double> means(input.arms);
  for (int arm = 0; arm < input.arms; ++arm) means[arm] = scale.Reward(fit.model.rates[arm]);

  const double sharpness =
      kSharpness +
      kSharpnessPerDoubling *
          std::log2(std::max(static_cast<double>(input.active.size()) / kFewArms, 1.0));
  std::vector<MixtureComponent> components;
  for (RateHypothesis& hypothesis :
       MixChangePoints(std::move(observations), std::move(fit), BaseRatePrior::kLearned))
    components.push_back(
        {Posterior(scale, std::move(hypothesis.model), sharpness), hypothesis.probability});
  return std::make_unique<ThompsonPlan>(input, std::move(means), std::move(components),
                                        std::move(comebacks));
}

}  // namespace banditd
