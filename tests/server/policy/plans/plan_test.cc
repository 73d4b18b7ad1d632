#include <cmath>
#include <numeric>

#include "server/engine/definition/edits.h"
#include "server/policy/plans/policy.h"
#include "tests/support/counting.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;

// Five arms with 1,000 selections each. B and C are tied, and E has not been selected.
class PlanOf {
 public:
  explicit PlanOf(const std::string& settings,
                  const std::vector<int64_t>& rewards = {40, 50, 50, 30})
      : definition_(Must(Create(
            Yaml<v1::Experiment>("{name: e, arms: [A, B, C, D, E], " + settings + "}"), 1, 0))) {
    for (int arm = 0; std::cmp_less(arm, rewards.size()); ++arm) {
      const auto sum = static_cast<double>(rewards[arm]);
      CountSums(statistics_, 0, arm, {1000, rewards[arm], sum, sum});
    }
    plan = MakePlan(definition_->MakePolicyInput(statistics_, 0));
  }

  std::vector<double> FillProbabilities(const std::vector<int>& arms,
                                        const std::vector<double>& bids = {}) const {
    std::vector<double> probabilities(arms.size());
    plan->FillProbabilities({arms, bids}, probabilities);
    return probabilities;
  }

  std::unique_ptr<Plan> plan;

 private:
  DefinitionPtr definition_;
  Statistics statistics_;
};

constexpr const char* kGreedy = "policy: {epsilon_greedy: {constant: 0.2}}";

class AnyPlan : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(, AnyPlan,
                         testing::Values(kGreedy, "policy: thompson",
                                         "policy: {thompson: {min_share: 0.1}}",
                                         "stopping: evidence"));

TEST_P(AnyPlan, FrequenciesMatchTheReportedProbabilities) {
  const PlanOf subject(GetParam());
  const std::vector<std::pair<std::vector<int>, std::vector<double>>> requests{
      {{0, 1, 2, 3, 4}, {}}, {{0, 1, 2}, {}}, {{0, 3}, {}}, {{4}, {}}, {{0, 1, 3}, {1.5, 1, 0}}};
  Random random(7);
  for (const auto& [arms, bids] : requests) {
    const std::vector<double> probabilities = subject.FillProbabilities(arms, bids);
    EXPECT_NEAR(std::reduce(probabilities.begin(), probabilities.end()), 1, 1e-12);
    constexpr int kDraws = 40'000;
    std::vector<double> counts(arms.size());
    for (int i = 0; i < kDraws; ++i) {
      ArmWeights weights;
      std::vector<uint16_t> shown_ratios;
      ArmShares rivals;
      const Choice choice = subject.plan->Draw({arms, bids, arms.size() == 5}, random,
                                               {weights, shown_ratios, rivals});
      const size_t index = std::ranges::find(arms, choice.arm) - arms.begin();
      ASSERT_EQ(choice.probability, probabilities.at(index));
      ++counts[index];
    }
    for (size_t i = 0; i < arms.size(); ++i) {
      const double p = std::min(probabilities[i], 1.0);
      EXPECT_NEAR(counts[i] / kDraws, p,
                  4 * std::sqrt(p * (1 - p) / kDraws) + 1e-4);  // Four standard errors.
    }
  }
}

TEST(EpsilonGreedy, TiedLeadersSplitTheGreedyShare) {
  const PlanOf subject(kGreedy);
  EXPECT_THAT(subject.FillProbabilities({0, 1, 2, 3, 4}),
              Pointwise(DoubleNear(1e-15), {0.04, 0.44, 0.44, 0.04, 0.04}));
  EXPECT_THAT(subject.FillProbabilities({0, 3}), Pointwise(DoubleNear(1e-15), {0.9, 0.1}));
  EXPECT_THAT(subject.FillProbabilities({0, 1}, {2, 1}), Pointwise(DoubleNear(1e-15), {0.9, 0.1}));
}

TEST(EpsilonGreedy, AnArmWithNoScoreYetBlocksNobody) {
  const PlanOf subject("reward: {kind: SCORE}, policy: {epsilon_greedy: {constant: 0}}", {0, 3});
  EXPECT_THAT(subject.FillProbabilities({0, 1}), ElementsAre(0, 1));
  EXPECT_THAT(subject.FillProbabilities({0, 2}), ElementsAre(0.5, 0.5));
}

TEST(Thompson, ABidOutweighsARate) {
  const PlanOf subject("policy: thompson");
  EXPECT_GT(subject.FillProbabilities({1, 3})[0], 0.95);
  EXPECT_GT(subject.FillProbabilities({1, 3}, {1, 3})[1], 0.95);
}

TEST(Thompson, ACachedEligibleSetBelongsToItsOwnPlan) {
  for (int round = 0; round < 2; ++round) {
    EXPECT_GT(PlanOf("policy: thompson", {90, 10}).FillProbabilities({0, 1})[0], 0.99);
    EXPECT_LT(PlanOf("policy: thompson", {10, 90}).FillProbabilities({0, 1})[0], 0.01);
  }
}

TEST(Thompson, NoArmFallsBelowTheMinimumShare) {
  const PlanOf subject("policy: {thompson: {min_share: 0.05}}", {5, 500, 5, 5, 5});
  EXPECT_THAT(subject.FillProbabilities({0, 1, 2, 3, 4}),
              Pointwise(DoubleNear(1e-9), {0.05, 0.8, 0.05, 0.05, 0.05}));
}

TEST(Thompson, AnArmWithNoDataIsExplored) {
  EXPECT_GT(PlanOf("policy: thompson").FillProbabilities({0, 1, 2, 3, 4})[4], 0.05);
}

// Returns the probabilities under the evidence rule, when the first arm is far ahead.
std::vector<double> EvidenceShares(const std::string& arms, double min_share) {
  auto experiment = Yaml<v1::Experiment>("{name: e, stopping: evidence, arms: [" + arms + "]}");
  experiment.mutable_policy()->mutable_thompson()->set_min_share(min_share);
  const DefinitionPtr definition = Must(Create(experiment, 1, 0));
  Statistics statistics;
  for (const int arm : definition->active())
    CountSums(statistics, 0, arm, arm == 0 ? Sums{1000, 500, 500, 500} : Sums{1000, 5, 5, 5});
  // Arm 1 is beaten, so it is no longer a challenger and only `min_share` keeps it served.
  statistics.evidence.round = definition->record().evidence_round();
  statistics.evidence.bets[{0, 1}].log_wealth.fill(50);
  std::vector<double> probabilities(definition->active().size());
  MakePlan(definition->MakePolicyInput(statistics, 0))
      ->FillProbabilities({.arms = definition->active(), .plain = true}, probabilities);
  return probabilities;
}

TEST(Evidence, NoArmFallsBelowTheMinimumShare) {
  EXPECT_LT(EvidenceShares("A, B", 0)[1], 0.1);
  EXPECT_THAT(EvidenceShares("A, B", 0.4), Pointwise(DoubleNear(1e-12), {0.6, 0.4}));
  EXPECT_THAT(EvidenceShares("A, B, C", 1.0 / 3), testing::Each(DoubleNear(1.0 / 3, 1e-12)));
  // Seven equal weights do not divide the usual total.
  EXPECT_THAT(EvidenceShares("A, B, C, D, E, F, G", 1.0 / 7),
              testing::Each(DoubleNear(1.0 / 7, 1e-12)));
}

TEST_P(AnyPlan, ATargetedDrawRecordsItsRivalsProbabilities) {
  const PlanOf subject(GetParam());
  const std::vector<int> arms{0, 1, 2};
  const std::vector<double> probabilities = subject.FillProbabilities(arms);
  Random random(7);
  for (int draw = 0; draw < 50; ++draw) {
    ArmWeights weights;
    std::vector<uint16_t> shown_ratios;
    ArmShares rivals;
    const Choice choice = subject.plan->Draw({arms}, random, {weights, shown_ratios, rivals});
    std::vector<double> recorded(arms.size());
    recorded[choice.arm] = choice.probability;
    for (const ArmShare rival : rivals) recorded.at(rival.arm) += rival.share();
    ASSERT_THAT(recorded, Pointwise(DoubleNear(1 / ArmShare::kOne), probabilities));
  }
}

}  // namespace
}  // namespace banditd
