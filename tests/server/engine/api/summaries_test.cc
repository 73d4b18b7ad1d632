#include "tests/support/campaigns.h"

namespace banditd {
namespace {

using ::testing::ElementsAre;

class SummariesTest : public testing::Test {
 protected:
  v1::ListSummariesResponse List(const std::string& fields = "", const Scope& scope = {}) {
    engine->now += 2 * kSecond;
    v1::ListSummariesResponse list;
    EXPECT_TRUE(Eventually([&] {
      list = Must(engine->operations.ListSummaries(
          Yaml<v1::ListSummariesRequest>("{" + fields + "}"), scope));
      return list.pending() == 0;
    }));
    return list;
  }

  std::string Names(const std::string& fields, const Scope& scope = {}) {
    std::string names;
    const v1::ListSummariesResponse list = List(fields, scope);
    for (const v1::Summary& summary : list.summaries()) names += summary.name();
    return names;
  }

  void FallAsleep() {
    ASSERT_TRUE(Eventually([&] {
      engine->now += kSecond;
      return engine->IsAsleep();
    }));
  }

  TestStore store{Database::kSqlite};
  std::optional<TestEngine> engine{std::in_place, store, TestEngine::kStart / kHour* kHour};
};

TEST_F(SummariesTest, AreFilteredSortedAndPaged) {
  for (const char* name : {"d", "e", "F", "g"}) {
    engine->Create(absl::StrCat("{name: ", name, ", arms: [A, B]}"));
    engine->now += kSecond;
  }
  engine->ChooseMany(1500);
  engine->ChooseMany(3, Yaml<v1::ChooseArmRequest>("experiment: g"));
  EXPECT_EQ(Names(""), "Fdeg");
  EXPECT_EQ(Names("order: recent_selections"), "egFd");
  EXPECT_EQ(Names("order: create_time, reverse: true, skip: 1, page_size: 2"), "eF");
  EXPECT_EQ(Names("skip: 9"), "");
  EXPECT_EQ(Names("name_contains: f"), "F");
  EXPECT_EQ(Names("with_warnings: true"), "e");
  EXPECT_EQ(List("page_size: 1").recent_selections(), 1503);
  EXPECT_EQ(List("", Scope({"g*", "d"})).recent_selections(), 3);

  Must(engine->operations.Pause(TestEngine::Named<v1::PauseExperimentRequest>("d"), "test"));
  Must(engine->operations.Delete(TestEngine::Named<v1::DeleteExperimentRequest>("F"), "test"));
  EXPECT_EQ(Names("state: running"), "eg");
}

TEST_F(SummariesTest, AMonitorAloneComesToSeeTheBusiest) {
  for (const char* name : {"d", "e", "f"})
    engine->Create(absl::StrCat("{name: ", name, ", arms: [A, B]}"));
  engine->ChooseMany(5);
  v1::ListSummariesResponse list;
  ASSERT_TRUE(Eventually([&] {
    list = Must(engine->operations.MonitorBusiest(1, {}));
    return list.pending() == 0;
  }));
  ASSERT_EQ(list.summaries_size(), 1);
  EXPECT_EQ(list.summaries(0).name(), "e");
  EXPECT_EQ(list.summaries(0).decisions(), 5);
}

TEST_F(SummariesTest, RecentTrafficSurvivesARestartAndAgesWithoutWakingAnything) {
  engine->Create("{name: e, arms: [A, B]}");
  Must(engine->Reward(engine->ChooseMany(5)[0].decision_id()));
  FallAsleep();
  engine->now += 2 * kHour;
  Must(engine->operations.Pause(TestEngine::Named<v1::PauseExperimentRequest>(), "test"));
  engine->ChooseMany(7);
  FallAsleep();
  engine.emplace(store, engine->now.load());

  const v1::Summary summary = List().summaries(0);
  EXPECT_THAT(std::span(summary.hourly_selections().data(), 24).last(3), ElementsAre(5, 0, 7));
  EXPECT_EQ(summary.recent_rewards(), 1);
  engine->now += 22 * kHour;
  EXPECT_EQ(List().summaries(0).recent_selections(), 7);
  engine->now += 2 * kHour;
  EXPECT_EQ(List().summaries(0).recent_selections(), 0);
  EXPECT_EQ(List().summaries(0).decisions(), 12);
  EXPECT_TRUE(engine->IsAsleep());
}

TEST_F(SummariesTest, NameALeaderOnlyWhereTheVerdictDoes) {
  engine->Create("{name: e, arms: [A, B], policy: {epsilon_greedy: {constant: 1}}}");
  EXPECT_EQ(List().summaries(0).leader(), "");
  for (const v1::ChooseArmResponse& decision : engine->ChooseMany(120)) {
    if (decision.arm() == "B") Must(engine->Reward(decision.decision_id()));
  }
  // A summary that was slow to make is kept for longer.
  ASSERT_TRUE(Eventually([&] { return List().summaries(0).decisions() == 120; }));
  const v1::Summary summary = List().summaries(0);
  EXPECT_EQ(summary.leader(), "B");
  EXPECT_TRUE(summary.clear());
}

TEST_F(SummariesTest, FollowTheDatesOfOneThatIsAsleep) {
  engine->Create("{name: e, arms: [{name: A, end_time: " + Rfc3339(engine->now + 9 * kDay) + "}]}");
  EXPECT_EQ(List().summaries(0).warnings(), 0);
  engine->now += 10 * kDay;
  EXPECT_THAT(List().summaries(0).warning(), HasSubstr("No arm can be served"));
}

}  // namespace
}  // namespace banditd
