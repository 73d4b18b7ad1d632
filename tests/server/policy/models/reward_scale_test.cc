#include "server/policy/models/reward_scale.h"

#include <optional>
#include <vector>

#include "server/engine/definition/edits.h"
#include "server/engine/ids/decision.h"
#include "server/policy/plans/policy.h"
#include "tests/support/counting.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

// Two arms with 4,000 selections each.
class Revenue : public testing::Test {
 protected:
  Revenue() {
    for (const int arm : {0, 1}) CountSums(statistics_, 0, arm, {.selections = 4000});
  }

  void Sell(int arm, int count, double value) {
    for (int i = 0; i < count; ++i) CountReward(*definition_, {.arm = arm}, value, 0, statistics_);
  }

  PolicyInput Input() const { return definition_->MakePolicyInput(statistics_, 0); }

  const DefinitionPtr definition_ = Must(Create(
      Yaml<v1::Experiment>("{name: e, arms: [A, B], reward: {kind: REVENUE, min: -1000}}"), 1, 0));
  Statistics statistics_;
};

TEST_F(Revenue, TheOriginIsZeroUntilRefundsAreALargePartOfTheSum) {
  Sell(0, 100, 50);
  Sell(1, 100, 50);
  EXPECT_EQ(RewardOrigin(Input()), 0);
  Sell(1, 4, -50);
  EXPECT_EQ(RewardOrigin(Input()), 0);
  Sell(1, 56, -50);
  // From there the mean reward is the mean magnitude.
  EXPECT_DOUBLE_EQ(7000.0 / 8000 - RewardOrigin(Input()), 13'000.0 / 8000);
}

TEST_F(Revenue, TheOriginIsBelowTheMeanOfAnArmThatLoses) {
  Sell(0, 100, 50);
  Sell(1, 100, -40);
  EXPECT_LT(RewardOrigin(Input()), -1);
}

TEST_F(Revenue, OrdinaryRewardsAreNotWinsorized) {
  Sell(0, 100, 50);
  Sell(1, 3, 200);
  EXPECT_FALSE(Winsorize(statistics_).has_value());
}

TEST_F(Revenue, AFewRewardsAreNotWinsorized) {
  Sell(0, 4, 50);
  Sell(1, 1, 1e9);
  EXPECT_FALSE(Winsorize(statistics_).has_value());
}

TEST_F(Revenue, AHugeOrderIsCutAlikeInTheTotalsAndTheHistory) {
  Sell(0, 400, 50);
  Sell(1, 50, 50);
  Sell(1, 1, 1e9);
  const Statistics winsorized = Winsorize(statistics_).value_or(statistics_);
  EXPECT_EQ(winsorized.learned.Get(0), statistics_.learned.Get(0));
  const Sums& cut = winsorized.learned.Get(1);
  EXPECT_EQ(cut.rewards, 51);
  EXPECT_GT(cut.sum, 51 * 50);
  EXPECT_LT(cut.sum, 450 * 50);
  // A double near 1e9 has steps of 1e-7.
  EXPECT_NEAR(winsorized.history.periods().at(0).arms.Get(1).sum, cut.sum, 1e-6);
}

TEST_F(Revenue, OneHugeOrderDoesNotDecideThePlan) {
  Sell(0, 400, 50);
  Sell(1, 50, 50);
  Sell(1, 1, 1e9);
  std::vector<double> probabilities(2);
  MakePlan(Input())->FillProbabilities({.arms = definition_->active(), .plain = true},
                                       probabilities);
  EXPECT_GT(probabilities[0], 0.9);
}

}  // namespace
}  // namespace banditd
