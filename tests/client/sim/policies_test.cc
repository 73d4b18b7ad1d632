// Quick, seeded versions of the regret and evidence benchmarks.
#include <cmath>

#include "tests/bench/baselines.h"
#include "tests/bench/evidence_cases.h"
#include "tests/support/scenarios.h"

namespace banditd {
namespace {

double Regret(const std::string& yaml, int runs) {
  return SimulateRuns(ScenarioOf(yaml), runs).summaries(0).regret();
}

// Ten times the benchmark's rates over a tenth of its decisions.
std::string TenArms(const std::string& world, const std::string& more = "decisions: 50000") {
  return "{world: {random_arms: {count: 10, ctr: 0.05, spread: 0.3}, " + world + "}, " + more + "}";
}

double RatioToTextbook(Baseline baseline, const std::string& yaml, int runs) {
  const Scenario scenario = ScenarioOf(yaml);
  double textbook = 0;
  for (int run = 0; run < runs; ++run)
    textbook += RunBaseline(baseline, scenario, 1, run).regret() / runs;
  return Regret(yaml, runs) / textbook;
}

// Over 60 runs a ratio's standard error is about a tenth of it. Each bound is three of those above
// the benchmark's figure.
TEST(Thompson, LosesFewerClicksThanTheTextbook) {
  EXPECT_LT(RatioToTextbook(Baseline::kThompson, TenArms(""), 60), 0.95);
  EXPECT_LT(RatioToTextbook(Baseline::kThompson, TenArms("click_delay_mean: 8640s"), 60), 0.65);
  EXPECT_LT(
      RatioToTextbook(Baseline::kThompson,
                      TenArms("click_delay_mean: 100ms", "decisions: 50000, duration: 1s"), 60),
      0.65);
  EXPECT_LT(RatioToTextbook(Baseline::kThompson,
                            TenArms("base_rate_swing: {amplitude: 0.6, period: 8h}"), 60),
            1);
  EXPECT_LT(RatioToTextbook(
                Baseline::kThompson,
                TenArms("changes: [{at: 0.5, best: true, factor: 0.5}]", "decisions: 200000"), 30),
            0.4);
}

TEST(Thompson, FollowsACampaignWhoseArmsAreReplaced) {
  EXPECT_LT(RatioToTextbook(Baseline::kThompson,
                            "{decisions: 200000, duration: 10d, world: {random_arms: {count: 30, "
                            "ctr: 0.05, spread: 0.3, "
                            "replace_every: 1d, replace_share: 0.1}}}",
                            10),
            0.9);
}

TEST(Thompson, LearnsRevenueAndScores) {
  // An equal split would lose 1,000 and 500. The first figure is 170, with a standard error of 18.
  EXPECT_LT(Regret("world: {arms: [{name: A, ctr: 0.02, revenue: {min: 1, max: 3}}, {name: B, ctr: "
                   "0.006, revenue: {min: 5, max: 15}}]}",
                   200),
            250);
  EXPECT_LT(Regret("{decisions: 1000, world: {arms: [{name: A, score: {min: 1, max: 8}}, {name: B, "
                   "score: {min: 2, max: 9}}]}}",
                   40),
            70);
  EXPECT_LT(Regret("{decisions: 1000, experiment: {reward: {min: -10}}, world: {arms: [{name: A, "
                   "score: {min: -8, max: -1}}, "
                   "{name: B, score: {min: -7, max: 0}}]}}",
                   40),
            70);
}

TEST(Thompson, AnArmThatIsRarelyShownWinsOnlyWithConfirmedImpressions) {
  const std::string world =
      "world: {arms: [{name: A, ctr: 0.05}, {name: B, ctr: 0.07, shown: 0.4}]}, decisions: 20000";
  EXPECT_GT(Regret("{" + world + "}", 20), 300);
  EXPECT_LT(Regret("{" + world + ", experiment: {reward: {confirm_impressions: true}}}", 20), 60);
}

TEST(EpsilonGreedy, CorrectsForLateClicks) {
  const std::string greedy =
      "decisions: 50000, experiment: {policy: {epsilon_greedy: {constant: 0.1}}}";
  EXPECT_LT(
      RatioToTextbook(Baseline::kEpsilonGreedy, TenArms("click_delay_mean: 8640s", greedy), 200),
      1);
}

TEST(Evidence, RarelyNamesAWrongWinner) {
  for (const auto& [name, yaml] : EvidenceCases()) {
    const Scenario scenario = ScenarioOf(yaml);
    const int runs = static_cast<int>(std::max<int64_t>(8'000'000 / scenario.spec.decisions(), 4));
    // 5%, and two standard errors.
    EXPECT_LE(ShareOfWrongWinners(SimulateRuns(scenario, runs)),
              0.05 + 2 * std::sqrt(0.05 * 0.95 / runs))
        << name;
  }
}

TEST(Evidence, DecidesThePairSoon) {
  const auto summary = SimulateRuns(ScenarioOf(EvidenceCases()[0].scenario), 300).summaries(0);
  EXPECT_GT(summary.stopped(), 0.95);
  EXPECT_LE(summary.median_stopped_at(),
            35'000);  // Its standard error is about 1,500.
}

}  // namespace
}  // namespace banditd
