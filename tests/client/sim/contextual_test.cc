// Quick, seeded versions of the contextual benchmark. Each bound is about three standard errors
// from its figure.
#include "tests/bench/contextual_cases.h"
#include "tests/support/scenarios.h"

namespace banditd {
namespace {

sim::Simulation::Summary Measure(const std::string& scenario, const std::string& more, int runs) {
  return SimulateRuns(ScenarioOf("{" + scenario + ", " + more + "}"), runs).summaries(0);
}

double RatioToContextFree(const std::string& scenario, int runs) {
  return Measure(scenario, "", runs).regret() /
         Measure(scenario, "hide_features: true", runs).regret();
}

TEST(ViewingTime, ExploringNearsTheOracleAndOnlyPredictingEarnsHalf) {
  EXPECT_GT(Measure(kViewingTime, "", 8).share_of_best(), 0.96);
  EXPECT_GT(Measure(kViewingTime, "experiment: {policy: {epsilon_greedy: {constant: 0.1}}}", 8)
                .share_of_best(),
            0.86);
  EXPECT_NEAR(
      Measure(kViewingTime,
              "experiment: {policy: {epsilon_greedy: {constant: 0, skip_first_tries: true}}}", 8)
          .share_of_best(),
      0.53, 0.2);
}

TEST(Segments, ContextHalvesTheRegret) {
  EXPECT_LT(RatioToContextFree(Segments(0.15, 0.2, 20'000), 20), 0.5);
  EXPECT_LT(RatioToContextFree(Segments(0.15, 0.2, 20'000, "click_delay_mean: 1h"), 20), 0.5);
}

TEST(Segments, FeaturesWithNoSignalCostLittle) {
  EXPECT_LT(RatioToContextFree(NoSignal(0.15, 0.2, 8000), 100), 1.9);
}

TEST(Numbers, NeedNoScaling) {
  for (const double scale : {1e-6, 1e9}) {
    const std::string world = absl::StrCat(
        "decisions: 20000, world: {features: [{name: x, min: ", 5 * scale, ", max: ", 6 * scale,
        "}], arms: [{name: A, ctr: 0.1, when: [{feature: x, above: ", 5.4 * scale,
        ", ctr: 0.3}]}, {name: B, ctr: 0.2}]}");
    EXPECT_LT(RatioToContextFree(world, 4), 0.3) << scale;
  }
}

}  // namespace
}  // namespace banditd
