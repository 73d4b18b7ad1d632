// Spend, pacing, prices and slots in the simulator. budgets_bench takes many more runs.
#include "tests/bench/random_campaigns.h"
#include "tests/bench/slate_cases.h"

namespace banditd {
namespace {

using ::testing::Contains;

TEST(SimulatedCampaigns, SpendEndsNearItsLimitWithLateClicks) {
  for (const BudgetCase& test : {SpendCases()[1], SpendCases().back()}) {
    const std::vector<double> shares = MeasureSpend(test, 7, 3);
    EXPECT_NEAR(shares[3], 1, 0.02) << test.name;
    EXPECT_LT(shares.back(), 1.05) << test.name;
  }
}

TEST(SimulatedCampaigns, SpendHoldsWhenTheBudgetCouldGoBeforeTheFirstClick) {
  const BudgetCase test = SpendCases()[6];
  const std::vector<double> shares = MeasureSpend(test, 3, 3);
  EXPECT_NEAR(shares[1], 1, 0.05) << test.name;
}

TEST(SimulatedCampaigns, DeliveryFollowsTheTraffic) {
  for (const int index : {0, 5, 6}) {
    const BudgetCase test = PacingCases()[index];
    const Pacing pacing = MeasurePacing(test, 3, 0);
    EXPECT_LT(pacing.deviation, 0.03) << test.name;
    EXPECT_GT(pacing.least_delivered, 0.99) << test.name;
  }
}

TEST(SimulatedCampaigns, AnUpsetIsFollowedByNoBurstAndNoBlackout) {
  for (const UpsetCase& test : UpsetCases()) {
    const auto [least, most] = MeasureUpset(test, 3, 0);
    EXPECT_GT(least, 0.7) << test.name;
    EXPECT_LT(most, 1.5) << test.name;
  }
}

TEST(SimulatedCampaigns, PricesEarnNearlyTheLinearProgramme) {
  const CampaignResult result = MeasureCampaign(3, 0, 150'000);
  EXPECT_GT(result.earned, 0.95);
  EXPECT_GT(result.earned, result.throttled);
}

TEST(SimulatedCampaigns, TheReportWarnsEarlyOfAGoalThatTheTrafficCannotFill) {
  const auto report = [](const std::string& eligible) {
    return Must(Simulate(ScenarioOf("{decisions: 5000, duration: 2h, experiment: {budgets: [{arm: "
                                    "A, selections: 12000, period: DAILY, pacing: EVEN}]}, "
                                    "world: {arms: [{name: A, ctr: 0.01, eligible: " +
                                    eligible + "}, {name: B, ctr: 0.02}]}}"),
                         1, 0, {.with_report = true}))
        .ending.value_or(ReportAndTruth())
        .report;
  };
  EXPECT_EQ(report("0.5").budgets(0).status(), v1::BudgetReport::ON_PACE);
  const v1::Report starved = report("0.1");
  EXPECT_THAT(starved.warnings(), Contains(HasSubstr("cannot fill")));
  // The standard error is 350.
  EXPECT_NEAR(starved.budgets(0).projected(), 6000, 1200);
}

TEST(SimulatedCampaigns, AnArmGetsNoCreditForItsSlot) {
  const Scenario scenario = SlateScenario(10, 30'000);
  double regret = 0;
  double random_slate = 0;
  const sim::Simulation simulation = SimulateRuns(scenario, 6, 3);
  for (const auto& run : simulation.runs()) {
    regret += run.regret();
    random_slate += run.equal_split_regret();
  }
  EXPECT_LT(regret, random_slate / 4);
}

TEST(SimulatedCampaigns, VisitorsKeepTheirStrings) {
  const auto run = SimulateRuns(ScenarioOf("{decisions: 3000, experiment: {arms: [{name: A, "
                                           "frequency_cap: {limit: 3, period: 2d}}]}, "
                                           "world: {visitors: 20, arms: [{name: A, ctr: 1}]}}"),
                                1)
                       .runs(0);
  EXPECT_EQ(run.earned(), 60);
}

}  // namespace
}  // namespace banditd
