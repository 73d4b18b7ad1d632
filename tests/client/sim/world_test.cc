// Each tolerance is four standard errors, unless it is for rounding.
#include "client/sim/world.h"

#include <cmath>

#include "client/sim/simulated_users.h"
#include "tests/support/scenarios.h"

namespace banditd {
namespace {

using ::testing::ElementsAre;

constexpr int kDraws = 40'000;

// Returns the mean of `measure` over requests, each with a response to the first arm.
template <typename Measure>
double MeanOverDraws(const std::string& yaml, Measure measure) {
  const Scenario scenario = ScenarioOf("world: {" + yaml + "}");
  World world(scenario, 1, 0);
  World::AdRequest ad;
  double sum = 0;
  for (int i = 0; i < kDraws; ++i) {
    world.DrawRequest(ad);
    sum += measure(ad, world.DrawResponse(ad, 0));
  }
  return sum / kDraws;
}

double Tolerance(double deviation) { return 4 * deviation / std::sqrt(kDraws); }
double ShareTolerance(double share) { return Tolerance(std::sqrt(share * (1 - share))); }

ReportAndTruth EndingOf(const std::string& yaml) {
  return Must(Simulate(ScenarioOf(yaml), 1, 0, {.with_report = true, .with_truth = true}))
      .ending.value_or(ReportAndTruth());
}

TEST(World, DrawsCategoriesByWeightAndBidsByCondition) {
  const std::string world =
      R"(features: [{name: f, categories: [a, b, c], weights: [1, 0, 3], hidden: true}],
      arms: [{name: A, ctr: 0.1, bid: {min: 1, max: 3}, when: [{feature: f, is: c, bid: {min: 5, max: 5}}]}])";
  const auto bids_five = [](const auto& ad, const auto&) {
    EXPECT_TRUE(ad.request.context().empty());
    EXPECT_DOUBLE_EQ(ad.best, 0.1 * ad.request.bids().at("A"));
    return ad.bid(0) == 5;
  };
  EXPECT_NEAR(MeanOverDraws(world, bids_five), 0.75, ShareTolerance(0.75));
  EXPECT_NEAR(MeanOverDraws(world, [](const auto& ad, const auto&) { return ad.bid(0) < 1.5; }),
              0.0625, ShareTolerance(0.0625));
}

// With a spread of 1, the noise has a variance of e - 1, and is below its mean with probability
// Phi(1 / 2).
TEST(World, KeepsTheMeansOfHeavyTails) {
  constexpr double kBelowMean = 0.691462;
  const double deviation = std::sqrt(std::expm1(1));
  const std::string world = R"(click_delay_mean: 100s, click_delay_spread: 2, arms: [
      {name: A, ctr: 1, revenue: {min: 2, max: 2}, revenue_spread: 1, click_delay_spread: 1}])";
  EXPECT_NEAR(
      MeanOverDraws(world, [](const auto&, const auto& user) { return user.reward.value_or(0); }),
      2, Tolerance(2 * deviation));
  EXPECT_NEAR(MeanOverDraws(world, [](const auto&, const auto& user) { return user.reward < 2; }),
              kBelowMean, ShareTolerance(kBelowMean));
  EXPECT_NEAR(
      MeanOverDraws(world,
                    [](const auto&, const auto& user) { return static_cast<double>(user.delay); }),
      1e5, Tolerance(1e5 * deviation));
  EXPECT_NEAR(
      MeanOverDraws(world, [](const auto&, const auto& user) { return user.delay < 100'000; }),
      kBelowMean, ShareTolerance(kBelowMean));
  EXPECT_NEAR((DelayDistribution{.mean = 100, .spread = 1}.Cdf(100)), kBelowMean, 1e-6);
}

TEST(World, ServesNoArmWhileItIsPaused) {
  const Scenario scenario = ScenarioOf(
      R"({decisions: 6000, experiment: {policy: {epsilon_greedy: {constant: {epsilon: 1}}}},
      world: {arms: [{name: A, ctr: 0.1}, {name: B, ctr: 0.3}],
              changes: [{at: 0.25, best: true, paused: true}, {at: 0.75, arm: B, paused: false}]}})");
  const sim::Simulation::Run run = Must(Simulate(scenario, 1, 0)).result;
  // Half of the decisions have a choice, and each loses 0 or 0.2. A step has at most 10.
  EXPECT_NEAR(run.equal_split_regret(), 300, 2);
  EXPECT_NEAR(run.regret(), 300, 4 * 0.1 * std::sqrt(3000));

  World world(scenario, 1, 0);
  SimulatedUsers users(world, {});
  EXPECT_THAT(users.DrawRequests(0.5, 1)[0].request.eligible().arms(), ElementsAre("A"));
  EXPECT_FALSE(users.DrawRequests(0.8, 1)[0].request.has_eligible());
}

TEST(Truth, ComparesArmsOnTheRequestsThatTheyShare) {
  const Truth truth = EndingOf(R"({decisions: 1000, hide_features: true, world: {
      features: [{name: f, categories: [top, side]}],
      arms: [{name: A, ctr: 0.05, when: [{feature: f, is: top, ctr: 0.3}]},
             {name: B, ctr: 0.24, when: [{feature: f, is: side, eligible: 0}]}]}})")
                          .truth;
  EXPECT_NEAR(truth.mean_rewards.at("A"), 0.3, 1e-9);
  EXPECT_NEAR(truth.mean_rewards.at("B"), 0.24, 1e-9);
  EXPECT_EQ(truth.best_arm, "A");
}

TEST(Truth, TheBestArmEarnsMostWithItsBid) {
  const Truth truth = EndingOf(R"({decisions: 1000, world: {arms: [
      {name: A, ctr: 0.2, bid: {min: 1, max: 2}}, {name: B, ctr: 0.1, bid: {min: 3, max: 5}}]}})")
                          .truth;
  EXPECT_NEAR(truth.mean_rewards.at("B"), 0.1, 1e-9);
  EXPECT_EQ(truth.best_arm, "B");
}

TEST(Truth, CountsOnlyRewardsThatArriveInTime) {
  const auto [report, truth] =
      EndingOf(R"({decisions: 1000, experiment: {reward: {window: 1h}}, world: {
      arms: [{name: A, ctr: 0.1}, {name: B, ctr: 0.5, click_delay_mean: 2h, click_delay_spread: 0}]}})");
  EXPECT_EQ(truth.mean_rewards.at("B"), 0);
  EXPECT_EQ(truth.best_arm, "A");
  EXPECT_NEAR(truth.gain_over_equal_split,
              0.05 * static_cast<double>(report.arms(0).selections() - report.arms(1).selections()),
              1e-9);
}

TEST(Scenario, RefusesBadEffects) {
  const auto check = [](const std::string& arm, const std::string& world = "") {
    return Scenario::From(
        Yaml<sim::Scenario>("world: {arms: [{name: A, ctr: 0.1, " + arm + "}], " + world + "}"),
        "");
  };
  const std::string feature = "features: [{name: f, categories: [a, b], ";
  EXPECT_THAT(check("bid: {min: -1, max: 1}"), IsInvalid("arms[0].bid.min"));
  EXPECT_THAT(check("when: [{feature: f, is: a, bid: {min: 2}}]", feature + "}]"),
              IsInvalid("when[0].bid.max"));
  EXPECT_THAT(check("revenue_spread: 1"), IsInvalid("needs a revenue"));
  EXPECT_THAT(check("click_delay_spread: 4"), IsInvalid("arms[0].click_delay_spread"));
  EXPECT_THAT(check("", "click_delay_spread: -1"), IsInvalid("world.click_delay_spread"));
  EXPECT_THAT(check("", feature + "weights: [1]}]"), IsInvalid("one for each"));
  EXPECT_THAT(check("", feature + "weights: [1, -1]}]"), IsInvalid("weights: is -1"));
  EXPECT_THAT(check("", feature + "weights: [0, 0]}]"), IsInvalid("are all 0"));
  EXPECT_THAT(check("", "changes: [{at: 0.5, best: true, paused: false}]"),
              IsInvalid("name the arm"));
}

}  // namespace
}  // namespace banditd
