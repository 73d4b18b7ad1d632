// Budgets on real stores. tests/client/sim/campaigns_test.cc has pacing and late clicks.
#include <thread>

#include "absl/time/time.h"
#include "tests/support/campaigns.h"

namespace banditd {
namespace {

using ::testing::Contains;

// Sends requests until the report says that the first budget is used up, and returns how many got
// A.
int UseUp(TestEngine& engine) {
  int served = 0;
  EXPECT_TRUE(Eventually([&] {
    served += CountArms(engine.ChooseMany(200))["A"];
    const v1::BudgetReport budget = engine.Report().budgets(0);
    return budget.used() >= budget.limit();
  }));
  return served + CountArms(engine.ChooseMany(200))["A"];
}

Millis TimeOf(const std::string& text) {
  absl::Time time;
  EXPECT_TRUE(absl::ParseTime(absl::RFC3339_full, text, &time, nullptr));
  return absl::ToUnixMillis(time);
}

class Budgets : public testing::TestWithParam<Database> {
 protected:
  TestStore store{GetParam()};
};
ON_BOTH_DATABASES(Budgets);

TEST_P(Budgets, ManyThreadsDeliverExactlyTheLimit) {
  TestEngine engine(store);
  engine.Create(
      "{name: e, arms: [{name: A, group: g}, {name: B, group: g}], budgets: [{group: g, "
      "selections: 20011}, {arm: B, selections: 37}]}");
  std::atomic<int> served = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int t = 0; t < 4; ++t) {
      threads.emplace_back([&] {
        EXPECT_TRUE(Eventually([&] {
          for (int i = 0; i < 10; ++i) served += 30 - CountArms(engine.ChooseMany(30))[""];
          return served >= 20'011;
        }));
      });
    }
  }
  EXPECT_EQ(CountArms(engine.ChooseMany(100))[""], 100);
  EXPECT_EQ(served, 20'011);
  const v1::Report report = engine.Report();
  EXPECT_LE(report.arms(1).selections(), 37);
  EXPECT_EQ(report.budgets(0).used(), 20'011);
  EXPECT_EQ(report.budgets(0).status(), v1::BudgetReport::USED_UP);
  EXPECT_EQ(report.arms(0).withheld(), v1::ArmReport::BUDGET_USED_UP);
}

TEST_P(Budgets, TheFirstRequestHasALeaseAndACleanStopForfeitsNothing) {
  int served = 0;
  for (int start = 0; start < 3; ++start) {
    TestEngine engine(store);
    if (start == 0) engine.Create("{name: e, arms: [A], budgets: [{arm: A, selections: 5000}]}");
    EXPECT_EQ(CountArms(engine.ChooseMany(50))["A"], 50);
    served += 50;
  }
  TestEngine engine(store);
  engine.Create("{name: unbudgeted, arms: [A]}");
  engine.ChooseMany(1, Yaml<v1::ChooseArmRequest>("experiment: unbudgeted"));
  ASSERT_TRUE(Eventually([&] {
    engine.now += 10 * kSecond;
    return engine.engine.ReadGauges().awake_experiments <= 1;
  }));
  EXPECT_EQ(engine.Choose().arm(), "A");
  EXPECT_EQ(served + 1 + UseUp(engine), 5000);
}

// In Berlin that Sunday has 23 hours.
TEST_P(Budgets, ADayEndsAtMidnightInItsZoneWithNoGap) {
  TestEngine engine(store, TimeOf("2030-03-31T00:00:00+01:00"));
  engine.Create(
      "{name: e, time_zone: Europe/Berlin, arms: [A], budgets: [{arm: A, selections: 1000, period: "
      "DAILY}]}");
  EXPECT_EQ(UseUp(engine), 1000);
  engine.now = TimeOf("2030-04-01T00:00:00+02:00") - 1;
  EXPECT_EQ(engine.Choose().reason(), v1::ChooseArmResponse::NO_ELIGIBLE_ARM);
  ++engine.now;
  EXPECT_EQ(CountArms(engine.ChooseMany(15))["A"], 15);
  EXPECT_EQ(UseUp(engine), 985);
}

TEST_P(Budgets, OneThatIsAddedCountsThePastAndFollowsEdits) {
  TestEngine engine(store);
  engine.Create("{name: e, arms: [A]}");
  engine.ChooseMany(300);
  Must(engine.Update("{name: e, budgets: [{arm: A, selections: 1000}]}"));
  EXPECT_EQ(UseUp(engine), 700);
  Must(engine.Update("{name: e, budgets: [{arm: A, selections: 1e6}]}"));
  EXPECT_EQ(CountArms(engine.ChooseMany(100))["A"], 100);
  Must(engine.Update("{name: e, budgets: [{arm: A, selections: 1105}]}"));
  EXPECT_EQ(UseUp(engine), 5);
}

TEST_P(Budgets, ARetractionGivesSpendBack) {
  TestEngine engine(store);
  engine.Create("{name: e, arms: [{name: A, bid: 0.5}], budgets: [{arm: A, spend: 20}]}");
  std::vector<std::string> ids;
  const auto spend_all = [&] {
    ASSERT_TRUE(Eventually([&] {
      if (const auto decision = engine.Choose(); !decision.arm().empty())
        Must(engine.Reward(ids.emplace_back(decision.decision_id())));
      return engine.Report().budgets(0).used() >= 20;
    }));
  };
  spend_all();
  EXPECT_EQ(engine.Report().arms(0).spend(), 20);
  EXPECT_TRUE(Eventually([&] { return engine.Report().budgets(0).leased() < 1e-9; }));
  EXPECT_EQ(engine.Choose().arm(), "");
  for (int i = 0; i < 10; ++i) Must(engine.Retract(ids[i]));
  EXPECT_EQ(engine.Report().budgets(0).used(), 15);
  spend_all();
  EXPECT_EQ(ids.size(), 50);
}

TEST_P(Budgets, WithConfirmedImpressionsTheyCountDecisionsAndSaySo) {
  TestEngine engine(store);
  engine.Create(
      "{name: e, arms: [A], reward: {confirm_impressions: true}, budgets: [{arm: A, selections: "
      "300}]}");
  EXPECT_EQ(UseUp(engine), 300);
  EXPECT_EQ(engine.Report().arms(0).selections(), 0);
  EXPECT_THAT(engine.Report().warnings(), Contains(HasSubstr("count decisions")));
}

TEST(BudgetsOnReplicas, IdleOnesGiveTheirLeasesToTheBusyOne) {
  const TestStore store(Database::kPostgres);
  std::array replicas{std::make_unique<TestEngine>(store), std::make_unique<TestEngine>(store),
                      std::make_unique<TestEngine>(store)};
  replicas[0]->Create("{name: e, arms: [A], budgets: [{arm: A, selections: 3000}]}");
  for (const auto& replica : replicas) {
    v1::ChooseArmResponse first;
    ASSERT_TRUE(Eventually([&] { return !(first = replica->Choose()).has_error(); }));
    EXPECT_EQ(first.arm(), "A");
  }
  for (const auto& replica : replicas) replica->now += 20 * kSecond;
  replicas[1]->now += kSecond;
  EXPECT_EQ(UseUp(*replicas[1]), 2997);
}

TEST(BudgetSettings, ThoseWithNoMeaningAreRefused) {
  const TestStore store(Database::kSqlite);
  TestEngine engine(store);
  for (const auto& [fields, words] : std::vector<std::pair<std::string, std::string>>{
           {"arms: [A], budgets: [{arm: Z, selections: 1}]", "budgets[0].arm"},
           {"arms: [A], budgets: [{group: g, selections: 1}]", "group of no arm"},
           {"arms: [A], budgets: [{arm: A}]", "needs selections or spend"},
           {"arms: [A], budgets: [{arm: A, spend: -1}]", "budgets[0].spend"},
           {"arms: [A], budgets: [{arm: A, selections: 1, pacing: EVEN}]", "end_time"},
           {"arms: [A], budgets: [{arm: A, spend: 1}, {arm: A, spend: 2}]", "same thing"},
           {"arms: [A], reward: {kind: SCORE}, budgets: [{arm: A, spend: 1}]", "SCORE"},
           {"arms: [A], sticky: true, budgets: [{arm: A, spend: 1}]", "sticky"},
           {"arms: [A], time_zone: Europe/Atlantis", "time_zone"},
           {"arms: [A], time_zone: /etc/localtime", "time_zone"},
           {"arms: [{name: A, bid: 1}, B]", "every active arm"},
           {"arms: [{name: A, bid: 1}, {name: B, bid: 2}], stopping: evidence", "unequal bids"},
           {"arms: [{name: A, frequency_cap: {limit: 3}}]", "frequency_cap.period"},
           {"arms: [{name: A, start_time: '2030-01-02T00:00:00Z', end_time: "
            "'2030-01-01T00:00:00Z'}]",
            "end_time"}}) {
    EXPECT_THAT(
        engine.operations.Create(
            Yaml<v1::CreateExperimentRequest>("experiment: {name: e, " + fields + "}"), "test"),
        IsInvalid(words));
  }
}

TEST_P(Budgets, AShortFlightIsPacedFromTheExperimentsStart) {
  TestEngine engine(store);
  engine.Create("{name: e, arms: [{name: A, end_time: '" +
                Rfc3339(TestEngine::kStart + 60 * kSecond) +
                "'}], budgets: [{arm: A, selections: 1200, pacing: EVEN}]}");
  int served = 0;
  for (int step = 0; step < 150; ++step, engine.now += 200) {
    served += CountArms(engine.ChooseMany(30))["A"];
    std::this_thread::sleep_for(TestEngine::kFastTicks.tick);
    // The commit thread does a tick that is due between two operators' calls.
    for (int i = 0; i < 2; ++i) Must(engine.operations.ListChanges({}));
  }
  EXPECT_LT(served, 640);
  EXPECT_GT(served, 300);
}

TEST_P(Budgets, ARestartNeitherWithholdsSpendNorReopensIt) {
  {
    TestEngine engine(store);
    engine.Create(
        "{name: e, arms: [{name: A, bid: 1}, {name: B, bid: 1}], budgets: [{arm: A, spend: 60}, "
        "{arm: B, spend: 3}]}");
    for (int clicks = 0, made = 0; clicks < 20;) {
      const auto decision = engine.Choose("A");
      if (decision.arm().empty() || made++ % 100 != 0) continue;
      Must(engine.Reward(decision.decision_id()));
      ++clicks;
    }
    ASSERT_TRUE(Eventually([&] {
      if (const auto decision = engine.Choose("B"); !decision.arm().empty())
        Must(engine.Reward(decision.decision_id()));
      return engine.Report().budgets(1).used() >= 3;
    }));
  }
  TestEngine engine(store);
  EXPECT_EQ(engine.Choose("A").arm(), "A");
  EXPECT_EQ(engine.Choose("B").arm(), "");
}

TEST_P(Budgets, SpendThatIsOnlyExpectedIsReservedAndNotUsedUp) {
  TestEngine engine(store);
  engine.Create("{name: e, arms: [{name: A, bid: 1}], budgets: [{arm: A, spend: 3}]}");
  std::vector<std::string> ids;
  ASSERT_TRUE(Eventually([&] {
    if (const v1::ChooseArmResponse decision = engine.Choose(); !decision.arm().empty())
      ids.push_back(decision.decision_id());
    return engine.Report().budgets(0).status() == v1::BudgetReport::RESERVED;
  }));
  EXPECT_EQ(engine.Report().arms(0).withheld(), v1::ArmReport::BUDGET_RESERVED);
  EXPECT_THAT(engine.Report().warnings(), Contains(HasSubstr("No arm can be served")));
  const auto count_changes = [&] { return Must(engine.operations.ListChanges({})).changes_size(); };
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(count_changes(), 1);
    Must(engine.Reward(ids.at(i)));
  }
  EXPECT_TRUE(Eventually([&] { return count_changes() == 2; }));
  EXPECT_EQ(engine.Report().budgets(0).status(), v1::BudgetReport::USED_UP);
}

TEST_P(Budgets, AResetKeepsTheSpendThatIsExpected) {
  TestEngine engine(store);
  engine.Create("{name: e, arms: [{name: A, bid: 1}], budgets: [{arm: A, spend: 2e4}]}");
  const auto decisions = engine.ChooseMany(1000);
  engine.now += 60 * kSecond;
  for (int i = 0; i < 10; ++i) Must(engine.Reward(decisions[i].decision_id()));
  engine.ChooseMany(1000);
  Must(engine.Reset());
  // About a hundredth of the 2,000 decisions earn a click.
  EXPECT_THAT(engine.Report().budgets(0).pending(),
              testing::AllOf(testing::Gt(5), testing::Lt(40)));
}

}  // namespace
}  // namespace banditd
