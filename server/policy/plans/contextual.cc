#include "server/policy/plans/contextual.h"

#include "absl/container/fixed_array.h"
#include "server/policy/models/context_model.h"
#include "server/policy/plans/epsilon_greedy.h"
#include "server/policy/plans/probability_matching.h"

namespace banditd {
namespace {

// Posterior variances are divided by this (Chapelle and Li, 2011). It is lower than without
// features, since each arm has more coefficients to get wrong. It is among the values chosen on the
// contextual benchmarks, which docs/measurements.md lists.
constexpr double kContextualSharpness = 2;

// Calls `use` with a copy of the query that holds the model's predicted means.
template <typename Use>
auto WithMeans(const ContextModel& model, Query query, Use use) {
  absl::FixedArray<double, 64> means(query.arms.size());
  model.linear().PredictMeans(query.context, query.arms, means);
  query.means = means;
  return use(query);
}

class ContextualGreedy final : public Plan {
 public:
  explicit ContextualGreedy(const PolicyInput& input)
      : Plan({}),
        model_(input, DelayModel(input), BaseRatePrior::kLearned),
        greedy_(PlanEpsilonGreedy(input)) {}

  void FillProbabilities(const Query& query, std::span<double> probabilities) const override {
    WithMeans(model_, query, [&](const Query& predicted) {
      greedy_->FillProbabilities(predicted, probabilities);
    });
  }

  Choice Draw(const Query& query, Random& random, const DrawRecord& record) const override {
    const Choice choice = WithMeans(model_, query, [&](const Query& predicted) {
      return greedy_->Draw(predicted, random, record);
    });
    model_.WeighRivals(query, choice.arm, record.rivals);
    return choice;
  }

  void FillValues(const Query& query, std::span<double> values) const override {
    WithMeans(model_, query, [&](const Query& predicted) { Plan::FillValues(predicted, values); });
  }

 private:
  const ContextModel model_;
  const std::unique_ptr<Plan> greedy_;
};

class ContextualThompson final : public ProbabilityMatchingPlan {
 public:
  explicit ContextualThompson(const PolicyInput& input)
      : ProbabilityMatchingPlan(input, {}),
        model_(input, DelayModel(input), BaseRatePrior::kLearned) {}

  void FillValues(const Query& query, std::span<double> values) const override {
    WithMeans(model_, query, [&](const Query& predicted) { Plan::FillValues(predicted, values); });
  }

  Choice Draw(const Query& query, Random& random, const DrawRecord& record) const override {
    const Choice choice = ProbabilityMatchingPlan::Draw(query, random, record);
    model_.WeighRivals(query, choice.arm, record.rivals);
    return choice;
  }

 private:
  int Integrate(const Query& query, std::span<double> probabilities) const override {
    const int leader = model_.AddProbabilityBest(query, kContextualSharpness, probabilities);
    model_.comebacks().Mix(query, leader, probabilities);
    return leader;
  }

  const ContextModel model_;
};

}  // namespace

std::unique_ptr<Plan> PlanContextual(const PolicyInput& input) {
  if (input.experiment.policy().has_epsilon_greedy())
    return std::make_unique<ContextualGreedy>(input);
  return std::make_unique<ContextualThompson>(input);
}

}  // namespace banditd
