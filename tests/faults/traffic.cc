#include "tests/faults/traffic.h"

#include <csignal>
#include <span>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tests/support/reports.h"

namespace banditd {
namespace {

using AllocatorStub = v1::Allocator::Stub;

constexpr int kBatch = 8;
constexpr auto kPause = std::chrono::milliseconds(2);
// Shorter than the server waits for a silent store, so a decision that waited for it would fail.
constexpr auto kDecisionDeadline = std::chrono::seconds(4);

}  // namespace

Traffic::Traffic(const std::string& target) {
  const PlainClient client({target});
  client.Create("{name: unrewarded, arms: [A, B]}");
  client.Create("{name: e, arms: [A, B, C], reward: {kind: REVENUE}}");
  // Other replicas take a moment to learn of it.
  for (const absl::string_view address : absl::StrSplit(absl::StripPrefix(target, "ipv4:"), ',')) {
    const PlainClient replica({std::string(address)});
    EXPECT_TRUE(Eventually([&] { return replica.Report().ok(); }));
  }
  for (std::vector<Sent>& history : histories_)
    threads_.emplace_back([this, target, &history] { Drive(PlainClient({target}), history); });
  threads_.emplace_back([this, target] { Probe(PlainClient({target}, kDecisionDeadline)); });
}

Traffic::~Traffic() { Stop(); }

void Traffic::Stop() {
  stopping_ = true;
  threads_.clear();
}

void Traffic::Probe(const PlainClient& client) {
  for (; !stopping_; std::this_thread::sleep_for(kPause))
    ++(client.Choose("unrewarded").ok() ? unrewarded_.answered : unrewarded_.failed);
}

void Traffic::Drive(const PlainClient& client, std::vector<Sent>& history) {
  v1::BatchChooseArmRequest chooses;
  while (chooses.requests_size() < kBatch) chooses.add_requests()->set_experiment("e");
  for (; !stopping_; std::this_thread::sleep_for(kPause)) {
    const auto chosen = client.Call(&AllocatorStub::BatchChooseArm, chooses);
    if (!chosen.ok()) {
      rewarded_.failed += kBatch;
      continue;
    }
    rewarded_.answered += kBatch;
    v1::BatchRecordRewardRequest rewards;
    for (const v1::ChooseArmResponse& decision : chosen->responses()) {
      // Values differ, so that one lost and another doubled would not cancel.
      history.push_back({decision.decision_id(), static_cast<double>(history.size()), false});
      v1::RecordRewardRequest& reward = *rewards.add_requests();
      reward.set_decision_id(history.back().id);
      reward.set_reward(history.back().value);
    }
    const auto recorded = client.Call(&AllocatorStub::BatchRecordReward, rewards);
    for (int i = 0; i < kBatch; ++i) {
      const bool failed = !recorded.ok() || recorded->responses(i).has_error();
      ++(failed ? failed_rewards_ : applied_);
      history[history.size() - kBatch + i].acknowledged = !failed;
      if (!recorded.ok()) continue;
      EXPECT_EQ(recorded->responses(i).error().code(), failed ? grpc::UNAVAILABLE : grpc::OK);
      EXPECT_EQ(recorded->responses(i).outcome(), failed ? v1::OUTCOME_UNSPECIFIED : v1::APPLIED);
    }
  }
}

void Traffic::AwaitApplied() const {
  const int64_t goal = applied_ + 300;
  ASSERT_TRUE(Eventually([&] { return applied_ >= goal; }));
}

void Traffic::AwaitRefusals() const {
  const int64_t goal = failed_rewards_ + 300;
  ASSERT_TRUE(Eventually([&] { return failed_rewards_ >= goal; }));
}

std::string Traffic::Choose(const std::string& address) {
  ++rewarded_.answered;
  return Must(PlainClient({address}).Choose()).decision_id();
}

void Traffic::AwaitCrashBound(const std::string& address) {
  // The bound is 100 ms and one commit. The commit thread does whatever has fallen due between one
  // operator's call and the next, so two calls wait for that commit however slow the machine is.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  const PlainClient client({address});
  for (int i = 0; i < 2; ++i) Must(client.Call(&v1::Experiments::Stub::ListChanges, {}));
}

void Traffic::Crash(Server& server) {
  rewarded_.at_risk -= rewarded_.answered;
  unrewarded_.at_risk -= unrewarded_.answered;
  AwaitCrashBound(server.address());
  server.process().Signal(SIGKILL);
  server.process().Wait();
  // Each thread may have one more answer that it has yet to count.
  rewarded_.at_risk += rewarded_.answered + kBatch * std::ssize(histories_);
  unrewarded_.at_risk += unrewarded_.answered + 1;
}

void Traffic::VerifySelections(const PlainClient& client, const std::string& name,
                               const Decisions& decisions) {
  const auto in_bounds = testing::AllOf(testing::Ge(decisions.answered - decisions.at_risk),
                                        testing::Le(decisions.answered + decisions.failed));
  int64_t selections = 0;
  Eventually([&] {
    return testing::Value(selections = TotalOf(Must(client.Report(name))).selections, in_bounds);
  });
  EXPECT_THAT(selections, in_bounds) << name;
}

void Traffic::Verify(const std::string& target) {
  Stop();
  const PlainClient client({target});
  Sums expected;
  for (const std::span<const Sent> history : histories_) {
    for (size_t first = 0; first < history.size(); first += 1000) {
      const auto part = history.subspan(first, std::min<size_t>(1000, history.size() - first));
      v1::BatchRecordRewardRequest rewards;
      for (const Sent& sent : part) {
        v1::RecordRewardRequest& reward = *rewards.add_requests();
        reward.set_decision_id(sent.id);
        reward.set_reward(sent.value);
        expected += {.rewards = 1, .sum = sent.value};
      }
      v1::BatchRecordRewardResponse answers;
      ASSERT_TRUE(Eventually([&] {
        answers = client.Call(&AllocatorStub::BatchRecordReward, rewards)
                      .value_or(v1::BatchRecordRewardResponse());
        return !answers.responses().empty() && !answers.responses(0).has_error();
      }));
      for (int i = 0; i < std::ssize(part); ++i) {
        if (part[i].acknowledged) {
          ASSERT_EQ(answers.responses(i).outcome(), v1::DUPLICATE)
              << "an acknowledged reward was lost";
        }
      }
    }
  }
  Sums total;
  Eventually([&] {
    total = TotalOf(Must(client.Report()));
    total.selections = 0;
    return total == expected;
  });
  EXPECT_EQ(total, expected);
  VerifySelections(client, "e", rewarded_);
  VerifySelections(client, "unrewarded", unrewarded_);
}

}  // namespace banditd
