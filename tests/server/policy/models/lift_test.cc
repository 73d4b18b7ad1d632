#include "tests/bench/lift_cases.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

SumMap<bool, LiftSums> Clicks(double share, int policy, int holdout) {
  SumMap<bool, LiftSums> sums;
  for (int i = 0; i < policy + holdout; ++i)
    sums[i >= policy] += LiftSums::Of(share, i >= policy, 1, 1 + i * kSecond, 1);
  return sums;
}

TEST(Lift, WeighsEachGroupByItsShare) {
  const auto estimate = Lift::Of(v1::Reward::CLICK, Clicks(0.1, 22'500, 2000)).estimate.value();
  EXPECT_NEAR(estimate.mean, 0.25, 1e-9);
  // One standard error is 0.029, and the boundary is about three.
  EXPECT_NEAR(estimate.low, 0.16, 0.01);
  EXPECT_NEAR(estimate.high, 0.35, 0.01);
}

TEST(Lift, WaitsForTheHoldoutAndSaysHowLong) {
  const Lift lift = Lift::Of(v1::Reward::CLICK, Clicks(0.1, 180, 20));
  EXPECT_FALSE(lift.estimate);
  // A click comes each second, and about 12,000 are needed.
  EXPECT_NEAR(static_cast<double>(lift.time_needed.value()) / kSecond, 12'000, 2000);
}

// The standard error of a share of 5% is 2.2 of 100 runs. lift_bench takes many more.
TEST(Lift, IdenticalArmsRarelyEverShowOne) {
  Random random(1);
  for (LiftCase test : LiftCases()) {
    test.rewards = std::min(test.rewards, 5000.0);
    int wrong = 0;
    for (int run = 0; run < 100; ++run) wrong += RunLiftCase(test, 0, random).ever_wrong ? 1 : 0;
    EXPECT_LE(wrong, 7) << test.name;
  }
}

TEST(Lift, ARealOneIsShown) {
  Random random(1);
  for (const LiftCase& test : {LiftCases().front(), LiftCases().back()})
    EXPECT_TRUE(RunLiftCase(test, 0.3, random).shown) << test.name;
}

TEST(Lift, HasADirectionWhereTheHoldoutEarnsNothing) {
  const Lift lift = Lift::Of(v1::Reward::CLICK, Clicks(0.1, 400, 0));
  EXPECT_FALSE(lift.estimate);
  EXPECT_EQ(lift.direction, 1);
}

}  // namespace
}  // namespace banditd
