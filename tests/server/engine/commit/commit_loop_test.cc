// Totals under concurrency, restarts and overload, on both databases.
#include <set>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tests/support/reports.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

class CommitLoopTest : public testing::TestWithParam<Database> {
 protected:
  TestStore store{GetParam()};
};
ON_BOTH_DATABASES(CommitLoopTest);

TEST_P(CommitLoopTest, TotalsAreExactWhileManyThreadsChooseRewardAndEdit) {
  TestEngine engine(store);
  engine.Create("{name: e, arms: [A, B], reward: {kind: REVENUE}}");
  {
    std::vector<std::jthread> threads;
    threads.reserve(6);
    for (int t = 0; t < 6; ++t) {
      threads.emplace_back([&] {
        for (int i = 0; i < 150; ++i) {
          EXPECT_EQ(Must(engine.Reward(engine.ChooseMany(20)[7].decision_id(), 2)), v1::APPLIED);
          engine.now += 37;
        }
      });
    }
    for (int i = 0; i < 30; ++i) {
      Must(engine.Update(absl::StrCat(
          "{name: e, arms: [A, B, new", i,
          "], policy: ", i % 2 == 0 ? "thompson" : "{epsilon_greedy: {constant: 0.3}}", "}")));
      Must(engine.operations.Pause(TestEngine::Named<v1::PauseExperimentRequest>(), "test"));
      EXPECT_EQ(engine.Report().state(), v1::Experiment::PAUSED);
      Must(engine.operations.Resume(TestEngine::Named<v1::ResumeExperimentRequest>(), "test"));
    }
  }
  EXPECT_EQ(TotalOf(engine.Report()), (Sums{18'000, 900, 1800}));
}

TEST_P(CommitLoopTest, ThreadsTogetherStopAtTheExactDecision) {
  TestEngine engine(store);
  engine.Create(
      "{name: e, arms: [A, B], policy: {epsilon_greedy: {inverse_n: 10}}, stopping: "
      "{epsilon_below: 0.001}}");
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int t = 0; t < 4; ++t) {
      threads.emplace_back([&] {
        for (int i = 0; i < 500; ++i) engine.ChooseMany(7);
      });
    }
  }
  EXPECT_EQ(engine.Report().running_decisions(), 10'000);
  EXPECT_EQ(engine.Report().decisions(), 14'000);
}

TEST_P(CommitLoopTest, OneRewardFromManyThreadsIsAppliedOnce) {
  TestEngine engine(store);
  engine.Create("{name: e, arms: [A]}");
  const auto decisions = engine.ChooseMany(100);
  std::atomic<int> applied = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (int t = 0; t < 8; ++t) {
      threads.emplace_back([&] {
        for (const auto& decision : decisions)
          applied += Must(engine.Reward(decision.decision_id())) == v1::APPLIED ? 1 : 0;
      });
    }
  }
  EXPECT_EQ(applied, 100);
  EXPECT_EQ(TotalOf(engine.Report()).rewards, 100);
}

TEST_P(CommitLoopTest, AReportIsTheSameAfterSleepCheckpointsAndARestart) {
  std::string report;
  std::vector<v1::ChooseArmResponse> decisions;
  constexpr Millis kLater = TestEngine::kStart + kHour;
  {
    TestEngine engine(store);
    engine.Create("{name: e, arms: [A, B, C], stopping: evidence}");
    for (int i = 0; i < 200; ++i) {
      decisions = engine.ChooseMany(10);
      engine.now += 300;
      Must(engine.Reward(decisions[0].decision_id()));
    }
    engine.now = kLater;
    report = ToJson(engine.Report(), true);
    ASSERT_TRUE(Eventually([&] { return engine.IsAsleep() && store.CountRows("log") == 1; }));
    EXPECT_EQ(ToJson(engine.Report(), true), report);
  }
  TestEngine engine(store, kLater);
  EXPECT_EQ(ToJson(engine.Report(), true), report);
  EXPECT_EQ(Must(engine.Reward(decisions[0].decision_id())), v1::DUPLICATE);
  EXPECT_EQ(Must(engine.Reward(decisions[1].decision_id())), v1::APPLIED);
}

// With no memory for bitmaps every commit writes rows, and with plenty only time and the log do.
TEST_P(CommitLoopTest, EachEventCountsOnceWhereverItsDedupBitIs) {
  Random random(5);
  std::vector<std::string> ids;
  std::set<std::string> shown;
  std::set<std::string> rewarded;
  Millis now = TestEngine::kStart;
  for (const size_t memory : {1 << 20, 0, 1 << 20, 2000, 1 << 20}) {
    TestEngine engine(store, now,
                      {.tick = std::chrono::milliseconds(2), .max_dedup_bytes = memory});
    if (ids.empty()) engine.Create("{name: e, arms: [A], reward: {confirm_impressions: true}}");
    for (int batch = 0; batch < 10; ++batch) {
      const auto decisions = engine.ChooseMany(4000);
      for (const int i : {0, 1, 15, 16, 3999}) ids.push_back(decisions[i].decision_id());
    }
    for (int step = 0; step < 200; ++step) {
      const std::string& id = ids[UniformIndex(random, ids.size())];
      const bool is_reward = Uniform(random) < 0.4;
      const bool newly_shown = shown.insert(id).second;
      const bool is_new = is_reward ? rewarded.insert(id).second : newly_shown;
      ASSERT_EQ(Must(is_reward ? engine.Reward(id) : engine.Impression(id)),
                is_new ? v1::APPLIED : v1::DUPLICATE);
      now = engine.now += 150;
    }
  }
  const auto sum = static_cast<double>(rewarded.size());
  EXPECT_EQ(TotalOf(TestEngine(store, now).Report()),
            (Sums{std::ssize(shown), std::ssize(rewarded), sum}));
  EXPECT_GT(store.CountRows("marks"), 5);
}

TEST_P(CommitLoopTest, ACleanStopLosesNoSelectionAndKeepsN) {
  {
    TestEngine engine(store, TestEngine::kStart, {.tick = std::chrono::hours(1)});
    engine.Create("{name: e, arms: [A, B], policy: {epsilon_greedy: {inverse_n: 1}}}");
    engine.ChooseMany(999);
  }
  TestEngine engine(store);
  EXPECT_EQ(TotalOf(engine.Report()).selections, 999);
  EXPECT_EQ(engine.Report().epsilon(), 0.001);
}

TEST_P(CommitLoopTest, AnExperimentThatIsOnlyEditedFallsAsleep) {
  TestEngine engine(store);
  engine.Create("{name: e, arms: [A]}");
  Must(engine.Update("{name: e, arms: [A, B]}"));
  EXPECT_TRUE(Eventually([&] { return engine.IsAsleep(); }));
  EXPECT_EQ(engine.Report().arms_size(), 2);
}

TEST_P(CommitLoopTest, ABatchOverManyExperimentsAnswersEachInItsPlace) {
  TestEngine engine(store);
  constexpr int kExperiments = 20;
  for (int i = 0; i < kExperiments; ++i)
    engine.Create(absl::StrCat("{name: e", i, ", arms: [arm", i, "]}"));
  // Each is asked twice in a row, and one name is not an experiment's.
  const auto asked = [](int item) { return item / 2 % (kExperiments + 1); };
  v1::BatchChooseArmRequest batch;
  v1::BatchChooseArmResponse answers;
  std::vector<v1::ChooseArmResponse*> slots;
  for (int i = 0; i < 6 * (kExperiments + 1); ++i) {
    batch.add_requests()->set_experiment(absl::StrCat("e", asked(i)));
    slots.push_back(answers.add_responses());
  }
  ChooseRequests requests;
  for (const v1::ChooseArmRequest& request : batch.requests()) requests.Add(request);
  engine.ChooseInto(requests, slots);
  for (int i = 0; i < answers.responses_size(); ++i) {
    EXPECT_EQ(answers.responses(i).has_error(), asked(i) == kExperiments);
    EXPECT_EQ(answers.responses(i).arm(),
              asked(i) == kExperiments ? "" : absl::StrCat("arm", asked(i)));
  }
  Must(engine.Stop());
  for (int i = 0; i < kExperiments; ++i)
    EXPECT_EQ(engine.Report(absl::StrCat("e", i)).decisions(), 6);
}

TEST_P(CommitLoopTest, OverloadShedsImpressionsBeforeRewards) {
  TestEngine engine(store, TestEngine::kStart, {.max_queued_events = 4});
  engine.Create("{name: e, arms: [A]}");
  const std::string id = engine.Choose().decision_id();
  v1::RecordRewardRequest request;
  request.set_decision_id(id);
  const std::vector<const v1::RecordRewardRequest*> two(2, &request);
  // The commit thread is held in the callback of the first call.
  std::promise<void> entered;
  std::promise<void> release;
  Must(engine.allocator.Record(two, [&](auto&) {
    entered.set_value();
    release.get_future().wait();
  }));
  entered.get_future().wait();

  const auto queue_two = [&] { Must(engine.allocator.Record(two, [](auto&) {})); };
  queue_two();
  EXPECT_THAT(engine.Impression(id), FailsWith(absl::StatusCode::kResourceExhausted, "try again"));
  queue_two();
  EXPECT_THAT(engine.Reward(id), FailsWith(absl::StatusCode::kResourceExhausted, "try again"));
  EXPECT_FALSE(engine.Choose().has_error());
  release.set_value();
  Must(engine.Stop());
}

TEST_P(CommitLoopTest, ExperimentsAndChangesAreListedInPages) {
  TestEngine engine(store);
  for (const char* name : {"c", "a", "b"})
    engine.Create(absl::StrCat("{name: ", name, ", arms: [A]}"));
  Must(engine.operations.Pause(TestEngine::Named<v1::PauseExperimentRequest>("a"), "night-shift"));

  const auto page = Must(engine.operations.List(Yaml<v1::ListExperimentsRequest>("page_size: 2")));
  EXPECT_EQ(page.experiments(1).name(), "b");
  const auto last = Must(engine.operations.List(
      Yaml<v1::ListExperimentsRequest>("page_token: " + page.next_page_token())));
  EXPECT_EQ(last.experiments(0).name(), "c");
  EXPECT_EQ(last.next_page_token(), "");

  auto request = Yaml<v1::ListChangesRequest>("{experiment: a, page_size: 1}");
  const auto changes = Must(engine.operations.ListChanges(request));
  EXPECT_EQ(changes.changes(0).caller(), "night-shift");
  EXPECT_EQ(changes.changes(0).detail(), "state: RUNNING -> PAUSED");
  EXPECT_EQ(ToMillis(changes.changes(0).time()), TestEngine::kStart);
  request.set_page_token(changes.next_page_token());
  EXPECT_EQ(Must(engine.operations.ListChanges(request)).changes(0).action(), "create");
}

}  // namespace
}  // namespace banditd
