// What an ad selector is promised, on both databases.
#include <algorithm>
#include <cmath>

#include "tests/support/reports.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

using Response = v1::ChooseArmResponse;

class AllocatorTest : public testing::TestWithParam<Database> {
 protected:
  TestStore store{GetParam()};
  TestEngine engine{store};
};
ON_BOTH_DATABASES(AllocatorTest);

TEST_P(AllocatorTest, ScoresAverageOverTheRewards) {
  engine.Create("{name: e, arms: [A], reward: {kind: SCORE, min: 0, max: 10}}");
  for (const double score : {4, 9, 8})
    EXPECT_EQ(Must(engine.Reward(engine.Choose().decision_id(), score)), v1::APPLIED);
  const std::string id = engine.Choose().decision_id();
  EXPECT_EQ(engine.Report().arms(0).mean_reward(), 7);
  Must(engine.Reward(id, 9));
  EXPECT_EQ(engine.Report().arms(0).mean_reward(), 7.5);
}

TEST_P(AllocatorTest, RevenueAveragesOverTheSelections) {
  engine.Create("{name: e, arms: [A], reward: {kind: REVENUE, max: 100}}");
  Must(engine.Reward(engine.ChooseMany(4)[0].decision_id(), 10));
  EXPECT_EQ(engine.Report().arms(0).mean_reward(), 2.5);
}

TEST_P(AllocatorTest, ACapLimitsWhatIsLearnedButNotTheRawTotals) {
  engine.Create("{name: capped, arms: [A], reward: {kind: REVENUE, min: -1000, cap: 10}}");
  engine.Create("{name: e, arms: [A], reward: {kind: REVENUE, min: -1000}}");
  const auto capped = engine.ChooseMany(50, Yaml<v1::ChooseArmRequest>("experiment: capped"));
  const auto plain = engine.ChooseMany(50);
  for (size_t i = 0; const double value : {4, 900, 10, -300, 7}) {
    Must(engine.Reward(capped[i].decision_id(), value));
    Must(engine.Reward(plain[i++].decision_id(), std::clamp(value, -10.0, 10.0)));
  }
  const v1::Report report = engine.Report("capped");
  EXPECT_EQ(TotalOf(report), (Sums{50, 5, 621}));
  EXPECT_EQ(report.reward_sum(), 621);
  ASSERT_TRUE(report.arms(0).has_estimate());
  EXPECT_EQ(ToJson(report.arms(0).estimate(), true),
            ToJson(engine.Report().arms(0).estimate(), true));
}

TEST_P(AllocatorTest, ABadRewardChangesNothingAndTheFirstGoodOneCounts) {
  engine.Create("{name: e, arms: [A], reward: {kind: REVENUE, max: 100}}");
  const std::string id = engine.Choose().decision_id();
  EXPECT_THAT(engine.Reward(id, NAN), IsInvalid("finite"));
  EXPECT_THAT(engine.Reward(id, 101), IsInvalid("from 0 to 100"));
  EXPECT_THAT(engine.Reward(id), IsInvalid("needs a value"));
  EXPECT_THAT(engine.Reward("nonsense", 1), IsInvalid("decision_id"));
  EXPECT_EQ(Must(engine.Reward(id, 5)), v1::APPLIED);
  EXPECT_EQ(Must(engine.Reward(id, 6)), v1::DUPLICATE);
  EXPECT_EQ(TotalOf(engine.Report()), (Sums{1, 1, 5}));
}

TEST_P(AllocatorTest, ADecisionKeepsItsWindowAndIsNeverCountedAgain) {
  engine.Create("{name: e, arms: [A], reward: {window: 10s}}");
  const auto decisions = engine.ChooseMany(2);
  engine.now += 10 * kSecond;
  EXPECT_EQ(Must(engine.Reward(decisions[0].decision_id())), v1::APPLIED);
  Must(engine.Update("{name: e, reward: {window: 24h}}"));
  engine.now += 1;
  EXPECT_EQ(Must(engine.Reward(decisions[1].decision_id())), v1::EXPIRED);

  // Once the dedup bit is purged, not even a clock that goes back lets the repeat in.
  engine.now += 11 * kSecond;
  ASSERT_TRUE(Eventually([&] { return store.CountRows("marks") == 1; }));
  engine.now += kHour + kDefaultRetractFor;
  ASSERT_TRUE(Eventually([&] { return store.CountRows("marks") == 0; }));
  engine.now = TestEngine::kStart;
  EXPECT_EQ(Must(engine.Reward(decisions[0].decision_id())), v1::EXPIRED);
  EXPECT_EQ(TotalOf(engine.Report()).rewards, 1);
  EXPECT_EQ(engine.Report().expired_rewards(), 2);
}

TEST_P(AllocatorTest, AnEstimateLeavesOutTheRequestsThatAnArmHadAlone) {
  engine.Create("{name: e, arms: [A, B]}");
  for (const auto& decision : engine.ChooseMany(100)) Must(engine.Reward(decision.decision_id()));
  engine.ChooseMany(900, "A");
  engine.Replan();
  EXPECT_GT(engine.Report().arms(0).estimate().mean(), 0.8);
}

TEST_P(AllocatorTest, AnIdOutlivesAnythingButDeletion) {
  engine.Create("{name: e, arms: [A, B]}");
  const auto decisions = engine.ChooseMany(2, "B");
  Must(engine.Update("{name: e, arms: [A]}"));
  Must(engine.operations.Stop(TestEngine::Named<v1::StopExperimentRequest>(), "test"));
  EXPECT_EQ(Must(engine.Reward(decisions[0].decision_id())), v1::APPLIED);
  EXPECT_EQ(engine.Report().arms(1).rewards(), 1);

  Must(engine.operations.Delete(TestEngine::Named<v1::DeleteExperimentRequest>(), "test"));
  engine.Create("{name: e, arms: [A, B]}");
  EXPECT_THAT(engine.Reward(decisions[1].decision_id()),
              FailsWith(absl::StatusCode::kNotFound, "deleted"));
  EXPECT_EQ(TotalOf(engine.Report()), Sums{});
}

TEST_P(AllocatorTest, EachArmIsTriedOnceAndACallerSeesItsOwnReward) {
  engine.Create(
      "{name: e, arms: [A, B, C], reward: {kind: SCORE}, policy: {epsilon_greedy: {constant: 0}}}");
  const auto first = engine.ChooseMany(4);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(first[i].reason(), Response::FIRST_TRY);
    Must(engine.Reward(first[i].decision_id(), i));
    EXPECT_EQ(engine.Choose().arm(), first[i].arm());
  }
  EXPECT_EQ(first[3].reason(), Response::EXPLOIT);
  Must(engine.Update("{name: e, arms: [A, B, C, D]}"));
  EXPECT_EQ(engine.Choose().arm(), "D");
  EXPECT_EQ(engine.Choose().arm(), "C");
}

TEST_P(AllocatorTest, EligibilityIsHonouredInEveryState) {
  engine.Create("{name: e, arms: [A, B, C, {name: P, state: PAUSED}]}");
  for (const Response& decision : engine.ChooseMany(30, "C"))
    Must(engine.Reward(decision.decision_id()));
  engine.ChooseMany(30, "B");
  const auto choose = [&](const std::string& arms) {
    return engine.ChooseMany(
        1, Yaml<v1::ChooseArmRequest>("{experiment: e, eligible: {arms: " + arms + "}}"))[0];
  };
  EXPECT_EQ(choose("[]").reason(), Response::NO_ELIGIBLE_ARM);
  EXPECT_EQ(choose("[P, unknown]").decision_id(), "");
  EXPECT_EQ(engine.Report().skipped_names(), 2);
  EXPECT_EQ(choose("[B, B, P]").probability(), 1);

  Must(engine.operations.Pause(TestEngine::Named<v1::PauseExperimentRequest>(), "test"));
  EXPECT_EQ(engine.Choose().arm(), "A");
  EXPECT_EQ(engine.Choose().reason(), Response::FALLBACK);
  EXPECT_EQ(choose("[B, C]").arm(), "C");
  Must(engine.operations.Stop(Yaml<v1::StopExperimentRequest>("{name: e, winner: B}"), "test"));
  EXPECT_EQ(engine.Choose().arm(), "B");
  EXPECT_EQ(choose("[C]").arm(), "C");
  EXPECT_EQ(engine.Report().running_decisions(), 61);
}

TEST_P(AllocatorTest, TheStopIsExactAndLateClicksCanStillChangeTheWinner) {
  engine.Create(
      "{name: e, arms: [A, B], reward: {window: 1h}, policy: {epsilon_greedy: {inverse_n: 1}}, "
      "stopping: {epsilon_below: 0.1}}");
  const auto on_a = engine.ChooseMany(5, "A");
  Must(engine.Reward(on_a[0].decision_id()));
  const auto on_b = engine.ChooseMany(8, "B");
  EXPECT_NE(on_b[4].reason(), Response::WINNER);
  EXPECT_EQ(on_b[5].reason(), Response::WINNER);
  for (const int late : {5, 6, 7}) Must(engine.Reward(on_b[late].decision_id()));
  EXPECT_EQ(engine.Report().state(), v1::Experiment::STOPPED);
  EXPECT_EQ(engine.Report().winner(), "A");

  for (const int early : {0, 1}) Must(engine.Reward(on_b[early].decision_id()));
  EXPECT_EQ(engine.Choose().arm(), "B");
  EXPECT_FALSE(engine.Report().winner_final());
  EXPECT_THAT(engine.Report().verdict(), HasSubstr("not comparable"));
  EXPECT_TRUE(Eventually([&] {
    engine.now += kHour;
    return engine.Report().winner_final();
  }));
  EXPECT_EQ(engine.Report().winner(), "B");
  EXPECT_EQ(engine.Report().running_decisions(), 10);
}

TEST_P(AllocatorTest, ARuleWaitsForItsMinimumDuration) {
  engine.Create(
      "{name: e, arms: [A, B], policy: {epsilon_greedy: {inverse_n: 1}}, stopping: {epsilon_below: "
      "0.1, min_duration: 1h}}");
  engine.now += kDay;
  EXPECT_NE(engine.ChooseMany(50).back().reason(), Response::WINNER);
  engine.now += kHour;
  EXPECT_EQ(engine.Choose().reason(), Response::WINNER);
}

TEST_P(AllocatorTest, OnlyShownDecisionsCountInEitherOrder) {
  engine.Create("{name: e, arms: [A], reward: {confirm_impressions: true}}");
  const auto decisions = engine.ChooseMany(4);
  EXPECT_EQ(Must(engine.Impression(decisions[0].decision_id())), v1::APPLIED);
  EXPECT_EQ(Must(engine.Reward(decisions[0].decision_id())), v1::APPLIED);
  EXPECT_EQ(Must(engine.Reward(decisions[1].decision_id())), v1::APPLIED);
  EXPECT_EQ(Must(engine.Impression(decisions[1].decision_id())), v1::DUPLICATE);
  EXPECT_EQ(Must(engine.Impression(decisions[2].decision_id())), v1::APPLIED);
  EXPECT_EQ(Must(engine.Impression(decisions[2].decision_id())), v1::DUPLICATE);
  EXPECT_EQ(TotalOf(engine.Report()), (Sums{3, 2, 2}));
}

TEST_P(AllocatorTest, AResponseStaysWithinItsLimit) {
  engine.Create("{name: e, arms: [{name: A, payload: " + std::string(60'000, 'x') + "}]}");
  v1::BatchChooseArmResponse batch;
  for (const Response& response : engine.ChooseMany(4096)) *batch.add_responses() = response;
  EXPECT_LE(batch.ByteSizeLong(), 4U << 20);
  EXPECT_THAT(batch.responses(4095).error().message(), HasSubstr("4 MiB"));
  EXPECT_EQ(engine.Report().decisions(),
            std::ranges::count(batch.responses(), false, &Response::has_error));
}

TEST(SlowCalls, AnswerEveryItemInOrderOrStopWhenTheCallerHasGone) {
  const TestStore store(Database::kSqlite);
  std::string arms;
  for (int i = 0; i < 400; ++i) arms += "a" + std::to_string(i) + ",";
  std::string id;
  {
    TestEngine engine(store);
    engine.Create("{name: e, arms: [" + arms + "]}");
    engine.Create("{name: small, arms: [A]}");
    id = engine.Choose().decision_id();
  }
  // After a restart both are asleep, and the first is too large to be woken by its caller's thread.
  EXPECT_EQ(Must(TestEngine(store).Reward(id)), v1::APPLIED);
  TestEngine engine(store);
  const auto slow = Yaml<v1::ChooseArmRequest>("{experiment: e, bids: [{key: a1, value: 2}]}");
  const auto quick = Yaml<v1::ChooseArmRequest>("experiment: small");
  // Waking it must not use up the first turn, as it could on a slow machine.
  engine.ChooseMany(1, quick);
  ChooseRequests requests;
  for (int i = 0; i < 1000; ++i) requests.Add(i % 500 == 0 ? quick : slow);
  const auto choose = [&](int patience) {
    std::vector<v1::ChooseArmResponse> responses(1000);
    std::vector<v1::ChooseArmResponse*> slots(responses.size());
    for (size_t i = 0; i < slots.size(); ++i) slots[i] = &responses[i];
    engine.ChooseInto(requests, slots, patience);
    std::string initials;
    for (const auto& response : responses)
      initials += response.has_error() ? '!' : response.arm()[0];
    return initials;
  };
  EXPECT_EQ(choose(0), "A" + std::string(999, '!'));
  EXPECT_EQ(choose(INT_MAX), "A" + std::string(499, 'a') + "A" + std::string(499, 'a'));
  EXPECT_EQ(engine.Report().decisions(), 1 + 998);
}

}  // namespace
}  // namespace banditd
