// Bots, refunds, metrics, holdouts and priors in the simulator.
#include "tests/bench/prior_cases.h"
#include "tests/support/scenarios.h"

namespace banditd {
namespace {

// The bot clicks for the first fifth of a day, and is found out six hours later. Returns the best
// arm's share of the traffic at a tenth of the run, and at 55%.
std::pair<double, double> BestShareAroundABot(const std::string& experiment,
                                              const std::string& filter) {
  const Scenario scenario =
      ScenarioOf("{decisions: 200000, experiment: {" + experiment +
                 "}, world: {arms: [{name: A, ctr: 0.03}, {name: B, ctr: 0.02}, "
                 "{name: C, ctr: 0.01, bot: {ctr: 0.2, until: 0.2" +
                 filter + "}}]}}");
  const auto curve = Must(Study::Simulate({{"", scenario}}, 10, 1, 2)).curves[0];
  return {curve[20].best_share, curve[110].best_share};
}

TEST(SimulatedEvents, TrafficReturnsToTheBestArmOnceABotsClicksAreRetracted) {
  const std::string greedy = "policy: {epsilon_greedy: {constant: 0.1}}";
  for (const std::string& experiment : {greedy, std::string("policy: thompson")}) {
    const auto [during, after] = BestShareAroundABot(experiment, ", retracted_after: 6h");
    EXPECT_LT(during, 0.1) << experiment;
    EXPECT_GT(after, 0.8) << experiment;
  }
  EXPECT_LT(BestShareAroundABot(greedy, "").second, 0.1);
}

TEST(SimulatedEvents, ThePolicyLearnsFromRevenueNetOfRefunds) {
  const auto summary = SimulateRuns(ScenarioOf(R"(
      decisions: 40000
      world:
        click_delay_mean: 1m
        arms: [{name: A, ctr: 0.1, revenue: {min: 10, max: 30}, refunded: 0.6},
               {name: B, ctr: 0.1, revenue: {min: 5, max: 25}}])"),
                                    5)
                           .summaries(0);
  // B earns 1.5, and A 0.8. The standard error is 0.011.
  EXPECT_NEAR(summary.mean_reward(), 1.48, 0.05);
  EXPECT_GT(summary.share_of_best(), 0.97);
}

TEST(SimulatedEvents, TheLiftAndTheMetricsAreThoseOfTheWorld) {
  const auto simulation = SimulateRuns(ScenarioOf(R"(
      experiment: {holdout: {share: 0.5, arm: A}}
      world:
        arms: [{name: A, ctr: 0.1, metrics: [{name: sale, rate: 0.2}]},
               {name: B, ctr: 0.2, metrics: [{name: sale, rate: 0.1}]}])"),
                                       5);
  // The standard errors are 0.015, 0.0005 and 0.009.
  EXPECT_NEAR(simulation.summaries(0).lift(), 1, 0.06);
  EXPECT_EQ(simulation.summaries(0).lift_shown(), 1);
  EXPECT_NEAR(simulation.summaries(0).metrics().at("sale"), 0.15, 0.003);
  EXPECT_NEAR(simulation.runs(0).metrics(0).lift().mean(), -0.5, 0.04);
}

TEST(SimulatedEvents, ARightPriorHelpsAndAReversedOneIsOvercome) {
  const PriorRegret none = MeasurePrior(PriorKind::kNone, 10, "thompson", 20, 5);
  EXPECT_LT(MeasurePrior(PriorKind::kRight, 10, "thompson", 20, 5).regret, 0.9 * none.regret);
  EXPECT_LT(MeasurePrior(PriorKind::kReversed, 10, "thompson", 20, 5).regret, none.equal_split / 3);
}

TEST(SimulatedEvents, BadInputIsNamed) {
  for (const auto& [arm, words] : std::vector<std::pair<std::string, std::string>>{
           {"refunded: 0.1", "refunded: needs a revenue"},
           {"bot: {ctr: 2}", "bot.ctr"},
           {"revenue: {max: 1}, bot: {ctr: 1}", "only clicks"},
           {"metrics: [{name: m}, {name: m}]", "given twice"}}) {
    EXPECT_THAT(Scenario::From(
                    Yaml<sim::Scenario>("world: {arms: [{name: A, ctr: 0.1, " + arm + "}]}"), ""),
                IsInvalid(words));
  }
}

TEST(SimulatedEvents, AShadowServesTheBaseline) {
  const auto simulation = SimulateRuns(ScenarioOf(R"(
      experiment: {holdout: {share: 1}}
      world: {baseline: A, arms: [{name: A, ctr: 0.1}, {name: B, ctr: 0.2}]})"),
                                       1);
  EXPECT_NEAR(simulation.runs(0).share_of_best(), 0.5, 1e-9);
}

TEST(SimulatedEvents, AResetLetsANewCreativeWin) {
  const auto regret = [](const std::string& reset) {
    return SimulateRuns(ScenarioOf("{experiment: {policy: {epsilon_greedy: {constant: 0.2}}}, "
                                   "world: {arms: [{name: A, ctr: 0.02}, "
                                   "{name: B, ctr: 0.1}], changes: [{at: 0.5, arm: A, ctr: 0.15}" +
                                   reset + "]}}"),
                        5)
        .summaries(0)
        .regret();
  };
  EXPECT_LT(regret(", {at: 0.5, arm: A, reset: true}"), regret("") / 2);
}

}  // namespace
}  // namespace banditd
