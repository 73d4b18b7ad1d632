// Events, retractions, metrics and resets, on both databases.
#include "absl/strings/str_cat.h"
#include "tests/support/event_model.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

using ::testing::Contains;

auto IsRefused(const std::string& words) {
  return FailsWith(absl::StatusCode::kFailedPrecondition, words);
}

void ExpectModel(TestEngine& engine, const EventModel& model) {
  EXPECT_EQ(EventModel::Found(engine.Report().arms(), &v1::ArmReport::name), model.Expected());
  EXPECT_EQ(EventModel::Found(engine.Totals().totals(), &v1::HourlyTotal::arm), model.Expected());
}

void SendNext(TestEngine& engine, EventModel& model, Random& random) {
  const EventModel::Call call = model.Draw(random);
  ASSERT_EQ(
      Must(std::visit([&](const auto& request) { return engine.Record(request); }, call.request)),
      call.outcome);
}

class Events : public testing::TestWithParam<Database> {
 protected:
  TestStore store{GetParam()};
};
ON_BOTH_DATABASES(Events);

// With no memory for bitmaps every commit writes rows, and with plenty only time and the log do.
TEST_P(Events, AnyOrderGivesTheAnswersAndTotalsOfTheModel) {
  Random random(1);
  EventModel model;
  Millis now = TestEngine::kStart;
  for (const size_t memory : {1 << 20, 0, 1 << 20, 2000, 1 << 20}) {
    TestEngine engine(store, now,
                      {.tick = std::chrono::milliseconds(2), .max_dedup_bytes = memory});
    if (now == TestEngine::kStart) engine.Create(EventModel::kExperiment);
    for (const auto& decision : engine.ChooseMany(8)) model.Add(decision);
    for (int step = 0; step < 250; ++step) {
      ASSERT_NO_FATAL_FAILURE(SendNext(engine, model, random));
      now = engine.now += 9 * kSecond;
      if (step == 100 && memory == 2000) Must(engine.Reset("B"));
    }
    ExpectModel(engine, model);
  }
}

TEST(EventsOnReplicas, GiveTheAnswersAndTotalsOfTheModel) {
  const TestStore store(Database::kPostgres);
  std::array replicas{std::make_unique<TestEngine>(store), std::make_unique<TestEngine>(store)};
  replicas[0]->Create(EventModel::kExperiment);
  Random random(2);
  EventModel model;
  for (const auto& decision : replicas[0]->ChooseMany(30)) model.Add(decision);
  for (int step = 0; step < 600; ++step) {
    ASSERT_NO_FATAL_FAILURE(SendNext(*replicas[UniformIndex(random, 2)], model, random));
    for (const auto& replica : replicas) replica->now += 400;
  }
  for (const auto& replica : replicas) {
    EXPECT_TRUE(Eventually([&] {
      return EventModel::Found(replica->Report().arms(), &v1::ArmReport::name) == model.Expected();
    }));
    ExpectModel(*replica, model);
  }
}

TEST_P(Events, ARetractionWorksUntilItsTimeAndThenStorageIsFreed) {
  TestEngine engine(store);
  engine.Create("{name: e, arms: [A], reward: {window: 1h, retract_for: 2d}}");
  const auto decisions = engine.ChooseMany(3);
  for (const auto& decision : decisions) Must(engine.Reward(decision.decision_id()));
  Must(engine.Update("{name: e, reward: {window: 1h, retract_for: 1h}}"));

  engine.now += kHour + 2 * kDay;
  ASSERT_TRUE(Eventually([&] { return store.CountRows("marks") == 1; }));
  EXPECT_EQ(Must(engine.Retract(decisions[0].decision_id())), v1::APPLIED);
  EXPECT_FALSE(engine.Totals().totals(0).open());
  EXPECT_FALSE(engine.Totals().totals(0).final());
  engine.now += 1;
  EXPECT_EQ(Must(engine.Retract(decisions[1].decision_id())), v1::EXPIRED);

  engine.now += kHour;
  EXPECT_TRUE(engine.Totals().totals(0).final());
  EXPECT_EQ(engine.Totals().totals(0).rewards(), 2);
  EXPECT_EQ(engine.Report().retracted_rewards(), 1);
  EXPECT_TRUE(Eventually([&] {
    engine.now += kHour;
    return store.CountRows("marks") == 0;
  }));
}

class OneStore : public testing::Test {
 protected:
  TestStore store{Database::kSqlite};
  TestEngine engine{store};
};

TEST_F(OneStore, BadEventsAreNamedAndChangeNothing) {
  engine.Create("{name: e, arms: [A], metrics: [{name: sale, kind: REVENUE}]}");
  const std::string id = engine.Choose().decision_id();
  EXPECT_THAT(engine.Send(id, "event_id: x"), IsInvalid("event_id: is only for REVENUE"));
  EXPECT_THAT(engine.Send(id, "metric: sail, reward: 1"), IsInvalid("metric: \"sail\""));
  EXPECT_THAT(engine.Retract(id, "metric: sail"), IsInvalid("metric: \"sail\""));
  EXPECT_THAT(engine.Send(id, "metric: sale, reward: -1"), IsInvalid("for refunds"));
  EXPECT_THAT(engine.Send(id, "metric: sale, reward: 1, event_id: " + std::string(129, 'x')),
              IsInvalid("event_id"));
  for (int i = 0; i < 100; ++i)
    Must(engine.Send(id, absl::StrCat("metric: sale, reward: 2, event_id: n", i)));
  EXPECT_THAT(engine.Send(id, "metric: sale, reward: 2, event_id: more"), IsRefused("100 events"));
  EXPECT_EQ(Must(engine.Send(id, "metric: sale, reward: 2, event_id: n5")), v1::DUPLICATE);
  EXPECT_EQ(engine.Report().metrics(0).reward_sum(), 200);
  EXPECT_EQ(engine.Report().reward_sum(), 0);
}

TEST_F(OneStore, AMetricCoversLaterDecisionsAndMayOutliveTheReward) {
  engine.Create("{name: e, arms: [A], reward: {window: 1h}}");
  const std::string before = engine.ChooseMany(6)[0].decision_id();
  Must(engine.Update("{name: e, metrics: [{name: sale, window: 3d}]}"));
  const auto after = engine.ChooseMany(4);
  EXPECT_THAT(engine.Send(before, "metric: sale"), IsRefused("added after"));
  engine.now += 2 * kDay;
  EXPECT_EQ(Must(engine.Reward(after[0].decision_id())), v1::EXPIRED);
  EXPECT_EQ(Must(engine.Send(after[0].decision_id(), "metric: sale")), v1::APPLIED);
  engine.now += 2 * kDay;
  EXPECT_EQ(Must(engine.Send(after[1].decision_id(), "metric: sale")), v1::EXPIRED);
  EXPECT_EQ(engine.Report().arms(0).metrics(0).mean_reward(), 0.25);

  EXPECT_THAT(engine.Update("{name: e, metrics: [{name: sale, window: 1d}]}"),
              IsInvalid("metrics[0].window"));
  EXPECT_THAT(engine.Update("{name: e, metrics: [{name: sale, kind: SCORE}]}"),
              IsInvalid("metrics[0].kind"));
  Must(engine.Update("{name: e, metrics: [{name: other}]}"));
  EXPECT_THAT(engine.Update("{name: e, metrics: [{name: sale}]}"),
              IsInvalid("cannot be used again"));
  EXPECT_EQ(engine.Totals().totals(0).metrics(0).rewards(), 1);
}

TEST_F(OneStore, TheReportWarnsOfALeaderThatIsBehindOnAMetric) {
  engine.Create(
      "{name: e, arms: [A, B], policy: {epsilon_greedy: {constant: 1}}, "
      "metrics: [{name: complaint, lower_is_better: true}, {name: sale}]}");
  for (const auto& decision : engine.ChooseMany(120)) {
    if (decision.arm() == "B") continue;
    for (const char* fields : {"", "metric: complaint", "metric: sale"})
      Must(engine.Send(decision.decision_id(), fields));
  }
  const v1::Report report = engine.Report();
  EXPECT_THAT(report.warnings(), Contains(HasSubstr("clearly behind \"B\" on complaint")));
  EXPECT_THAT(report.warnings(), Not(Contains(HasSubstr("on sale"))));
}

TEST_F(OneStore, ARetractionLeavesAStopAndTheReportWarns) {
  engine.Create(
      "{name: e, arms: [A, B], reward: {window: 1m}, policy: {epsilon_greedy: {constant: 1}}}");
  std::vector<std::string> invalid;
  int clicks_of_a = 0;
  for (const auto& decision : engine.ChooseMany(100)) {
    if (decision.arm() == "B") invalid.push_back(decision.decision_id());
    if (decision.arm() == "B" || ++clicks_of_a <= 10) Must(engine.Reward(decision.decision_id()));
  }
  Must(engine.operations.Stop(TestEngine::Named<v1::StopExperimentRequest>(), "test"));
  engine.now += kHour;
  ASSERT_TRUE(Eventually([&] { return engine.Report().winner_final(); }));
  EXPECT_THAT(engine.Report().warnings(), Not(Contains(HasSubstr("no longer holds"))));
  for (const std::string& id : invalid) Must(engine.Retract(id));
  EXPECT_EQ(engine.Report().winner(), "B");
  EXPECT_EQ(engine.Choose().arm(), "B");
  EXPECT_THAT(engine.Report().warnings(), Contains(HasSubstr("no longer holds")));
}

TEST_F(OneStore, AResetKeepsTotalsAndEarlierDecisionsThenTeachNothing) {
  engine.Create("{name: e, arms: [A, B], policy: {epsilon_greedy: {constant: 1}}}");
  const auto old = engine.ChooseMany(40, "A");
  for (int i = 0; i < 30; ++i) Must(engine.Reward(old[i].decision_id()));
  engine.now += kSecond;
  EXPECT_THAT(engine.Reset("Z"), IsInvalid("arm"));
  Must(engine.Reset("A"));
  engine.now += kSecond;
  const auto fresh = engine.ChooseMany(100, "A");
  for (int i = 0; i < 10; ++i) Must(engine.Reward(fresh[i].decision_id()));
  engine.now += 2 * kDay;
  const double estimate = engine.Report().arms(0).estimate().mean();
  EXPECT_NEAR(estimate, 0.1, 0.02);

  for (int i = 0; i < 5; ++i) Must(engine.Retract(old[i].decision_id()));
  EXPECT_EQ(engine.Report().arms(0).estimate().mean(), estimate);
  EXPECT_EQ(TotalOf(engine.Report()), (Sums{140, 35, 35}));
  EXPECT_EQ(engine.Totals().totals(0).rewards(), 35);
  EXPECT_THAT(ToJson(Must(engine.operations.ListChanges({})), false), HasSubstr("reset"));
}

TEST_F(OneStore, AResetOfOneArmTakesItsRefundsAlong) {
  engine.Create("{name: e, arms: [A, B], reward: {kind: REVENUE, min: -1e6}}");
  Must(engine.Reward(engine.Choose("B").decision_id(), -1e5));
  Must(engine.Reset("B"));
  engine.now += kSecond;
  for (const auto& decision : engine.ChooseMany(40, "A"))
    Must(engine.Reward(decision.decision_id(), 10));
  EXPECT_GT(engine.Report().arms(0).estimate().low(), 0);
}

TEST_F(OneStore, AResetCannotTakeTheDataOfAWinnerThatIsStillOpen) {
  engine.Create(
      "{name: e, arms: [A, B], policy: {epsilon_greedy: {inverse_n: 10}}, stopping: "
      "{epsilon_below: 0.5}}");
  engine.ChooseMany(30);
  EXPECT_THAT(engine.Reset(), IsRefused("still to be settled"));
}

}  // namespace
}  // namespace banditd
