#include <numeric>

#include "tests/support/campaigns.h"

namespace banditd {
namespace {

using ::testing::ElementsAre;

class TimelineTest : public testing::Test {
 protected:
  v1::Timeline Get(const std::string& fields = "") {
    return Must(
        engine.operations.GetTimeline(Yaml<v1::GetTimelineRequest>("{name: e, " + fields + "}")));
  }

  TestStore store{Database::kSqlite};
  TestEngine engine{store, TestEngine::kStart / kDay* kDay};
};

TEST_F(TimelineTest, HasNoTrafficInAPause) {
  engine.Create("{name: e, arms: [A, B]}");
  // Pauses are far shorter than the history's periods become.
  for (int second = 0; second < 90; ++second) {
    const bool is_pause = second % 10 == 5;
    if (is_pause)
      Must(engine.operations.Pause(TestEngine::Named<v1::PauseExperimentRequest>(), "test"));
    for (int i = 0; i < 20; ++i) {
      if (!is_pause) engine.ChooseMany(2, "A");
      if (second < 89 || i < 19) engine.now += 50;
    }
    if (is_pause)
      Must(engine.operations.Resume(TestEngine::Named<v1::ResumeExperimentRequest>(), "test"));
  }
  const v1::Timeline timeline = Get("arms: [B]");
  ASSERT_EQ(timeline.selections_size(), 90);
  for (int second = 0; second < 90; ++second)
    EXPECT_EQ(timeline.selections(second) == 0, second % 10 == 5) << second;
  EXPECT_NEAR(std::reduce(timeline.selections().begin(), timeline.selections().end()), 81 * 40,
              1e-6);
  EXPECT_THAT(timeline.arms(0).selections(), testing::Each(0));
  EXPECT_EQ(timeline.pauses_size(), 9);
}

TEST_F(TimelineTest, IsExactOverDaysAndOutlivesAReset) {
  engine.Create("{name: e, arms: [A, B], reward: {kind: REVENUE}}");
  Must(engine.Reward(engine.ChooseMany(3, "A")[0].decision_id(), 2.5));
  engine.now += 300 * kHour;
  engine.ChooseMany(4, "B");
  Must(engine.Reset("B"));
  const v1::Timeline all = Get("arms: [B]");
  EXPECT_EQ(ToMillis(all.step()), 2 * kHour);
  EXPECT_EQ(all.reward_sums(0), 2.5);
  EXPECT_EQ(all.arms(0).selections(150), 4);
  EXPECT_EQ(std::ranges::count(all.selections(), 0), 149);
  EXPECT_THAT(Get("start_time: " + Rfc3339(engine.now - kHour)).selections(), ElementsAre(0, 4));
  EXPECT_THAT(engine.operations.GetTimeline(Yaml<v1::GetTimelineRequest>("{name: e, arms: [Z]}")),
              IsInvalid("\"Z\" is not an arm"));
}

TEST_F(TimelineTest, KeepsEpsilonAsItWas) {
  engine.Create(
      "{name: e, arms: [A, B], policy: {epsilon_greedy: {decay: {max_metric: 1, "
      "practical_difference: 1}}}}");
  engine.ChooseMany(99);
  Must(engine.Update("{name: e, arms: [A, B, C]}"));
  engine.ChooseMany(50);
  Must(engine.Update("{name: e, policy: thompson}"));
  const v1::Timeline timeline = Get();
  ASSERT_EQ(timeline.schedules_size(), 2);
  EXPECT_DOUBLE_EQ(*timeline.schedules(0).epsilon().rbegin(), 2 * 5 / 100.0);
  EXPECT_DOUBLE_EQ(timeline.schedules(1).epsilon(0), 3 * 5 / 100.0);
  EXPECT_EQ(*timeline.schedules(1).decisions().rbegin(), 149);
}

}  // namespace
}  // namespace banditd
