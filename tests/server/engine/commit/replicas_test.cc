#include <thread>

#include "tests/support/reports.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

class Replicas : public testing::Test {
 protected:
  // They start together on an empty database, with clocks some seconds apart.
  Replicas() {
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (int i = 0; i < 3; ++i) {
      threads.emplace_back(
          [this, i] { replicas[i].emplace(store, TestEngine::kStart + 3 * kSecond * i); });
    }
  }

  TestEngine& operator[](int i) { return replicas[i % 3].value(); }

  void Create(const std::string& yaml) {
    (*this)[0].Create(yaml);
    for (int i = 0; i < 3; ++i)
      ASSERT_TRUE(Eventually([&] { return (*this)[i].engine.ReadGauges().experiments == 1; }));
  }

  bool AllReport(const std::function<bool(const v1::Report&)>& condition) {
    return Eventually([&] {
      return condition((*this)[0].Report()) && condition((*this)[1].Report()) &&
             condition((*this)[2].Report());
    });
  }

  TestStore store{Database::kPostgres};
  std::array<std::optional<TestEngine>, 3> replicas;
};

TEST_F(Replicas, ARewardSentToAllAtOnceIsAppliedOnce) {
  Create("{name: e, arms: [A, B]}");
  const auto decisions = (*this)[1].ChooseMany(150);
  std::atomic<int> applied = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (int i = 0; i < 3; ++i) {
      threads.emplace_back([&, i] {
        for (const auto& decision : decisions)
          applied += Must((*this)[i].Reward(decision.decision_id())) == v1::APPLIED ? 1 : 0;
      });
    }
  }
  EXPECT_EQ(applied, 150);
  EXPECT_TRUE(
      AllReport([](const v1::Report& report) { return TotalOf(report) == Sums{150, 150, 150}; }));
}

TEST_F(Replicas, ABitmapRowThatOneWritesHoldsTheOthersBitsToo) {
  Create("{name: e, arms: [A]}");
  const auto decisions = (*this)[0].ChooseMany(6);
  for (int i = 0; i < 6; ++i) {
    EXPECT_EQ(Must((*this)[i].Reward(decisions[i].decision_id())), v1::APPLIED);
    if (i % 3 != 2) continue;
    // Only one's clock moves, so that it alone writes the row, and then the log is cut.
    ASSERT_TRUE(Eventually([&] {
      (*this)[i / 3].now += kSecond;
      return store.CountRows("marks") == 1 && store.CountRows("log") == 1;
    }));
  }
  TestEngine late(store);
  for (int i = 0; i < 6; ++i) {
    EXPECT_EQ(Must(late.Reward(decisions[i].decision_id())), v1::DUPLICATE);
    EXPECT_EQ(Must((*this)[i + 1].Reward(decisions[i].decision_id())), v1::DUPLICATE);
  }
}

TEST_F(Replicas, AContextualPlanLearnsFromAllOfThem) {
  Create("{name: e, arms: [A, B], features: [{name: side, categories: [A, B]}]}");
  const auto on = [](const std::string& side) {
    auto request = Yaml<v1::ChooseArmRequest>("experiment: e");
    (*request.mutable_context())["side"].set_string_value(side);
    return request;
  };
  for (int i = 0; i < 2; ++i) {
    const std::string side = i == 0 ? "A" : "B";
    for (const auto& decision : (*this)[i].ChooseMany(100, on(side))) {
      if (decision.arm() == side) Must((*this)[1 - i].Reward(decision.decision_id()));
    }
    // So that the other arm has been seen to fail there, whatever the plan was by now.
    v1::ChooseArmRequest request = on(side);
    request.mutable_eligible()->add_arms(i == 0 ? "B" : "A");
    (*this)[i].ChooseMany(50, request);
    request.mutable_eligible()->set_arms(0, side);
    for (const auto& decision : (*this)[i].ChooseMany(50, request))
      Must((*this)[1 - i].Reward(decision.decision_id()));
  }
  ASSERT_TRUE(AllReport([](const v1::Report& report) { return report.decisions() == 400; }));
  (*this)[2].Replan();
  for (const std::string side : {"A", "B"}) {
    const auto decisions = (*this)[2].ChooseMany(100, on(side));
    EXPECT_GT(std::ranges::count(decisions, side, &v1::ChooseArmResponse::arm), 75) << side;
  }
}

TEST_F(Replicas, AgreeOnNTheStopAndTheWinner) {
  Create(
      "{name: e, arms: [A, B], reward: {window: 1m}, policy: {epsilon_greedy: {inverse_n: 100}}, "
      "stopping: {epsilon_below: 0.1}}");
  for (int i = 0; i < 150; ++i) {
    const auto decision = (*this)[i].ChooseMany(10)[0];
    if (decision.arm() == "B") Must((*this)[i + 1].Reward(decision.decision_id()));
  }
  ASSERT_TRUE(AllReport([](const v1::Report& report) {
    return report.decisions() == 1500 && report.state() == v1::Experiment::STOPPED;
  }));
  const int64_t n = (*this)[0].Report().running_decisions();
  EXPECT_GE(n, 1000);
  EXPECT_TRUE(AllReport([&](const v1::Report& report) {
    for (int i = 0; i < 3; ++i) (*this)[i].now += kSecond;
    return report.running_decisions() == n && report.winner() == "B" && report.winner_final();
  }));
}

// docs/production.md promises that a replica's n lags the others by at most 200 ms and two commits.
TEST(ReplicasWithRealTicks, PassAStopByNoMoreThanTheTrafficOfTheirLag) {
  const TestStore store(Database::kPostgres);
  std::array<std::optional<TestEngine>, 3> replicas;
  replicas[0]
      .emplace(store, TestEngine::kStart, CommitLoop::Options())
      .Create(
          "{name: e, arms: [A, B], policy: {epsilon_greedy: {inverse_n: 100}}, stopping: "
          "{epsilon_below: 0.1}}");
  for (const int i : {1, 2}) replicas[i].emplace(store, TestEngine::kStart, CommitLoop::Options());
  int running = 0;
  const auto decide = [&](TestEngine& replica, int count) {
    for (const auto& decision : replica.ChooseMany(count))
      running += decision.reason() == v1::ChooseArmResponse::WINNER ? 0 : 1;
  };
  // The first half of the lag is the deciding replica's. Its commit thread does whatever has fallen
  // due between one operator's call and the next, so two calls wait for a commit on any machine.
  const auto await_commit = [](TestEngine& replica) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    for (int call = 0; call < 2; ++call) Must(replica.operations.ListChanges({}));
  };
  // The second half is one whole tick of each other replica. An operator's call would read the
  // commit log itself, so this watches for two ticks to end, the first of which may have begun too
  // early.
  const auto await_ticks = [&] {
    for (int tick = 0; tick < 2; ++tick) {
      for (auto& replica : replicas) ++replica.value().now;
      for (auto& replica : replicas)
        ASSERT_TRUE(
            Eventually([&] { return replica.value().engine.ReadGauges().refresh_age == 0; }));
    }
  };

  for (auto& replica : replicas) {
    decide(replica.value(), 330);
    await_commit(replica.value());
    EXPECT_EQ(TestEngine(store).Report().running_decisions(), running);
    await_ticks();
    for (auto& other : replicas) EXPECT_EQ(other.value().Report().running_decisions(), running);
  }
  // The stop is at 1,000, and each replica knows of 990 decisions, so each makes at most ten more.
  for (auto& replica : replicas) decide(replica.value(), 330);
  EXPECT_THAT(running, testing::AllOf(testing::Ge(1000), testing::Le(1020)));

  for (auto& replica : replicas) await_commit(replica.value());
  await_ticks();
  for (auto& replica : replicas) EXPECT_EQ(replica.value().Report().running_decisions(), running);
}

TEST_F(Replicas, FollowAnOperatorAndRotatedKeys) {
  Create("{name: e, arms: [A, B]}");
  const std::string before = (*this)[0].Choose().decision_id();
  Must((*this)[1].operations.RotateKeys({}, "test"));
  Must((*this)[2].Update("{name: e, arms: [C]}"));
  (*this)[0].now += kHour;
  EXPECT_TRUE(Eventually([&] { return (*this)[0].Choose().arm() == "C"; }));
  const std::string after = (*this)[0].Choose().decision_id();
  EXPECT_NE(after.substr(1, 2), before.substr(1, 2));  // The key's id.
  EXPECT_EQ(Must((*this)[2].Reward(before)), v1::APPLIED);
  EXPECT_EQ(Must((*this)[2].Reward(after)), v1::APPLIED);
}

TEST_F(Replicas, OneThatFellBehindTheLogReloadsAndKeepsItsOwnDecisions) {
  Create("{name: e, arms: [A, B]}");
  TestEngine slow(store, TestEngine::kStart, {.tick = std::chrono::hours(1)});
  const auto decisions = slow.ChooseMany(5);
  (*this)[0].ChooseMany(7);
  ASSERT_TRUE(Eventually([&] {
    (*this)[0].now += kSecond;
    return store.CountRows("checkpoints WHERE position > 0") == 1 && store.CountRows("log") == 1;
  }));
  EXPECT_EQ(Must(slow.Reward(decisions[0].decision_id())), v1::APPLIED);
  EXPECT_EQ(TotalOf(slow.Report()), (Sums{12, 1, 1}));
  EXPECT_TRUE(
      AllReport([](const v1::Report& report) { return TotalOf(report) == Sums{12, 1, 1}; }));
}

TEST_F(Replicas, ADeadOneLeavesNothingBehind) {
  Create("{name: e, arms: [A], reward: {window: 1m, retract_for: 1m}}");
  Must((*this)[0].Reward((*this)[0].Choose().decision_id()));
  replicas[0].reset();
  EXPECT_TRUE(Eventually([&] {
    (*this)[1].now += 10 * kSecond;
    return store.CountRows("marks") == 0 && store.CountRows("log") == 1;
  }));
  EXPECT_EQ(TotalOf(TestEngine(store).Report()), (Sums{1, 1, 1}));
}

TEST_F(Replicas, WhatAnExperimentDoesByItselfIsRecordedOnce) {
  Create(
      "{name: e, arms: [A, B], budgets: [{arm: B, selections: 20}], reward: {window: 1m}, "
      "policy: {epsilon_greedy: {steps: [{after: 0, epsilon: 1}, {after: 3000, epsilon: 0}]}}, "
      "stopping: {epsilon_below: 0.5}}");
  const auto serve_until = [&](const std::string& expected) {
    std::string actions;
    EXPECT_TRUE(Eventually([&] {
      for (int i = 0; i < 3; ++i) (*this)[i].ChooseMany(10);
      actions.clear();
      const auto list = Must((*this)[1].operations.ListChanges({}));
      for (const v1::Change& change : list.changes()) actions.insert(0, change.action() + " ");
      return actions.size() >= expected.size();
    }));
    EXPECT_EQ(actions, expected);
  };
  serve_until("create budget-used-up ");
  Must((*this)[0].Update("{name: e, budgets: [{arm: B, selections: 30}]}"));
  serve_until("create budget-used-up update budget-used-up ");
  (*this)[0].ChooseMany(3000);
  serve_until("create budget-used-up update budget-used-up stop ");
  replicas[2].emplace(store, TestEngine::kStart);
  for (int i = 0; i < 3; ++i) (*this)[i].now += 120 * kSecond;
  serve_until("create budget-used-up update budget-used-up stop winner ");
}

}  // namespace
}  // namespace banditd
