// Quick, seeded versions of the benchmarks on real kinds of traffic and on random worlds.
#include <cmath>

#include "tests/bench/world_measures.h"
#include "tests/support/scenarios.h"

namespace banditd {
namespace {

// Returns the mean regret over an equal split's. Each world below has ten times the benchmark's
// rates over a tenth of its decisions, and each bound is at least three standard errors above its
// figure.
double OverEqualSplit(const std::string& yaml, int runs = 20) {
  double regret = 0;
  double equal_split = 0;
  const sim::Simulation simulation = SimulateRuns(ScenarioOf("{" + yaml + "}"), runs);
  for (const sim::Simulation::Run& run : simulation.runs()) {
    regret += run.regret();
    equal_split += run.equal_split_regret();
  }
  return regret / equal_split;
}

// A beats B where both may run, and also runs alone on a poor placement.
std::string Targeted(const std::string& more_features = "") {
  return "decisions: 15000, world: {features: [{name: at, categories: [top, side], hidden: true}" +
         more_features +
         "], arms: [{name: A, ctr: 0.05, when: [{feature: at, is: top, ctr: 0.3}]}, "
         "{name: B, eligible: 0, ctr: 0.04, when: [{feature: at, is: top, ctr: 0.22, eligible: "
         "1}]}, "
         "{name: C, eligible: 0.5, ctr: 0.02, when: [{feature: at, is: top, ctr: 0.12}]}]}";
}

TEST(Traffic, TargetedArmsAreComparedWhereTheyMeet) {
  EXPECT_LT(OverEqualSplit(Targeted(), 8), 0.25);
  EXPECT_LT(
      OverEqualSplit(Targeted() + ", experiment: {policy: {epsilon_greedy: {constant: 0.1}}}", 8),
      0.4);
  EXPECT_LT(OverEqualSplit(Targeted(", {name: device, categories: [phone, desktop]}"), 8), 0.3);
}

// The shared placement has every arm eligible, so no pair is ever counted.
TEST(Traffic, EpsilonGreedyIgnoresWhatAnArmEarnsAlone) {
  EXPECT_LT(
      OverEqualSplit(
          "decisions: 15000, hide_features: true, experiment: {policy: {epsilon_greedy: {constant: "
          "0.1}}}, "
          "world: {features: [{name: at, categories: [top, side]}], arms: [{name: A, ctr: 0.05, "
          "when: [{feature: at, is: top, ctr: 0.3}]}, "
          "{name: B, eligible: 0, ctr: 0, when: [{feature: at, is: top, ctr: 0.2, eligible: 1}]}]}",
          10),
      0.6);
}

TEST(Traffic, TheBestArmMayBeTheSlowest) {
  EXPECT_LT(OverEqualSplit("decisions: 40000, duration: 6h, world: {arms: [{name: A, ctr: 0.1, "
                           "click_delay_mean: 1m}, {name: B, ctr: 0.13, click_delay_mean: 1h}]}",
                           10),
            0.5);
}

TEST(Traffic, ALeaderThatWearsOutIsDroppedDespiteAFeature) {
  EXPECT_LT(
      OverEqualSplit("decisions: 30000, world: {features: [{name: device, categories: [a, b]}], "
                     "arms: [{name: A, ctr: 0.2}, {name: B, ctr: 0.15}, {name: C, ctr: 0.12}], "
                     "changes: [{at: 0.5, arm: A, ctr: 0.08}]}",
                     8),
      0.3);
}

TEST(Traffic, AnArmThatImprovesWinsItsTrafficBack) {
  EXPECT_LT(OverEqualSplit("decisions: 100000, duration: 7d, world: {arms: [{name: A, ctr: 0.1}, "
                           "{name: B, ctr: 0.05}], changes: [{at: 0.3, arm: B, ctr: 0.2}]}",
                           10),
            0.35);
}

// B earns twice what A does, though its bid is a tenth of A's.
TEST(Traffic, ALowBidWithAHighRateIsFound) {
  const std::string arms = "arms: [{name: A, ctr: 0.02}, {name: B, ctr: 0.4}]}";
  const std::string stored =
      "decisions: 10000, experiment: {arms: [{name: A, bid: 10}, {name: B, bid: 1}]}, world: {";
  EXPECT_LT(OverEqualSplit(stored + arms), 0.6);
  EXPECT_LT(OverEqualSplit(stored + "features: [{name: f, categories: [a, b]}], " + arms, 8), 0.6);
  EXPECT_LT(OverEqualSplit(
                "decisions: 10000, world: {arms: [{name: A, ctr: 0.02, bid: {min: 9, max: 11}}, "
                "{name: B, ctr: 0.4, bid: {min: 0.9, max: 1.1}}]}"),
            0.6);
}

TEST(Traffic, RareLargeSalesAreNotDroppedEarly) {
  EXPECT_LT(OverEqualSplit(
                "decisions: 50000, world: {arms: [{name: A, ctr: 0.2, revenue: {min: 1, max: 3}}, "
                "{name: B, ctr: 0.005, revenue: {min: 100, max: 200}}]}",
                30),
            0.55);
}

TEST(Traffic, AllowingRefundsChangesNothingWhileNoneComes) {
  const std::string world =
      "decisions: 10000, world: {arms: [{name: A, ctr: 0.1, revenue: {min: 1, max: 3}}, "
      "{name: B, ctr: 0.15, revenue: {min: 1, max: 3}}]}";
  EXPECT_EQ(OverEqualSplit(world + ", experiment: {reward: {min: -100}}", 2),
            OverEqualSplit(world, 2));
}

// The better arm is shown a fifth of the time, so it has the fewer clicks for each decision.
TEST(Traffic, TheEvidenceRuleJudgesByConfirmedImpressions) {
  const sim::Simulation::Summary summary =
      SimulateRuns(
          ScenarioOf("{decisions: 20000, experiment: {stopping: evidence, reward: "
                     "{confirm_impressions: true}}, "
                     "world: {arms: [{name: A, ctr: 0.3, shown: 0.2}, {name: B, ctr: 0.2}]}}"),
          30)
          .summaries(0);
  EXPECT_GT(summary.stopped(), 0.9);
  EXPECT_GT(summary.named_best(), 0.9);
}

// It is short enough for the sanitizers, whose builds also check the engine's assertions.
TEST(RandomWorlds, AFewRunAndBeatAnEqualSplit) {
  const Measures all = PoolByKind(MeasureWorlds({.worlds = 4, .rechecks = 2, .seed = 2})).at("all");
  EXPECT_LT(all.log_over_equal_split.value(), 0);
}

// Over 24 worlds the standard errors are about 0.15 for the logarithms, and 0.025 for the coverage.
TEST(RandomWorlds, RegretIsLowAndIntervalsCoverTheTruth) {
  const std::vector<MeasuredWorld> worlds = MeasureWorlds({.worlds = 24, .rechecks = 6});
  for (const MeasuredWorld& world : worlds) {
    const auto [ratio, error] = world.recheck.value_or(Recheck());
    EXPECT_LT(ratio - 3 * error, 1) << world.index;
  }
  const Measures all = PoolByKind(worlds).at("all");
  EXPECT_LT(std::exp(all.log_over_epsilon.value()), 0.9);
  EXPECT_LT(std::exp(all.log_over_equal_split.value()), 0.3);
  EXPECT_GT(all.arm_coverage.value(), 0.87);
}

}  // namespace
}  // namespace banditd
