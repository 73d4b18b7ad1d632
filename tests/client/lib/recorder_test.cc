#include "client/lib/recorder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>
#include <string>
#include <thread>
#include <vector>

#include "server/base/v1.h"
#include "tests/client/lib/fake_transport.h"

namespace banditd {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

constexpr auto kApply = [](const auto& batch, auto& response) {
  for (int i = 0; i < batch.requests_size(); ++i)
    response.add_responses()->set_outcome(v1::APPLIED);
  return grpc::Status();
};

auto Fail(grpc::StatusCode code) {
  return [code](const auto&, auto&) { return grpc::Status(code, "failed"); };
}

Client::Feedback Reward(std::string id = "id") { return {std::move(id)}; }
Client::Feedback Impression(std::string id = "id") { return {std::move(id), true}; }

class RecorderTest : public testing::Test {
 protected:
  struct Result {
    int callbacks = 0;
    grpc::StatusCode code = grpc::UNKNOWN;
    v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
  };

  // Every test ends by checking that each item had exactly one callback.
  void TearDown() override {
    if (recorder) Drain();
    EXPECT_THAT(results, Each(testing::Field(&Result::callbacks, 1)));
  }

  void Start() {
    recorder = std::make_unique<Recorder>(rewards, impressions, retractions, options);
  }

  void RecordAs(Result& result, Client::Feedback feedback) {
    recorder->Record(std::move(feedback), [&result](const Client::Receipt& receipt) {
      result = {result.callbacks + 1, receipt.status.error_code(), receipt.outcome};
    });
  }

  const Result& Record(Client::Feedback feedback) {
    RecordAs(results.emplace_back(), std::move(feedback));
    return results.back();
  }

  // Applies all that is left, and destroys the recorder.
  void Drain() {
    rewards.Serve(kApply);
    impressions.Serve(kApply);
    retractions.Serve(kApply);
    recorder.reset();
  }

  // No time limit is reached unless a test shortens it.
  Client::Options options{.retry_for = std::chrono::hours(1), .flush_for = std::chrono::hours(1)};
  // A deque keeps its elements in place as it grows.
  std::deque<Result> results;
  FakeTransport<v1::BatchRecordRewardRequest, v1::BatchRecordRewardResponse> rewards;
  FakeTransport<v1::BatchRecordImpressionRequest, v1::BatchRecordImpressionResponse> impressions;
  FakeTransport<v1::BatchRetractRewardRequest, v1::BatchRetractRewardResponse> retractions;
  std::unique_ptr<Recorder> recorder;
};

TEST_F(RecorderTest, MergesRewardsAndImpressionsSeparately) {
  Start();
  for (int i = 0; i < 10; ++i) Record(Reward());
  for (int i = 0; i < 5; ++i) Record(Impression());
  Drain();
  EXPECT_THAT(rewards.sizes(), ElementsAre(1, 1, 1, 7));
  EXPECT_THAT(impressions.sizes(), ElementsAre(1, 1, 1, 2));
  EXPECT_THAT(results, Each(testing::Field(&Result::outcome, v1::APPLIED)));
}

TEST_F(RecorderTest, RetriesTheSameRewardAfterEachTransientFailure) {
  Start();
  const Result& result = Record({.decision_id = "id\xff", .reward = 2.5});
  for (const grpc::StatusCode code :
       {grpc::UNAVAILABLE, grpc::RESOURCE_EXHAUSTED, grpc::DEADLINE_EXCEEDED, grpc::CANCELLED}) {
    const auto call = rewards.Take();
    EXPECT_EQ(call.batch->requests(0).decision_id(), "id?");
    EXPECT_EQ(call.batch->requests(0).reward(), 2.5);
    rewards.Answer(call, Fail(code));
    ASSERT_EQ(result.callbacks, 0);
  }
  rewards.Answer(rewards.Take(), kApply);
  EXPECT_EQ(result.outcome, v1::APPLIED);
}

TEST_F(RecorderTest, PausesBeforeARetry) {
  Start();
  Record(Reward());
  const auto failed_at = std::chrono::steady_clock::now();
  rewards.Answer(rewards.Take(), Fail(grpc::UNAVAILABLE));
  rewards.Answer(rewards.Take(), kApply);
  // Jitter can halve the shortest pause, which is 20 ms.
  EXPECT_GE(std::chrono::steady_clock::now() - failed_at, std::chrono::milliseconds(10));
}

TEST_F(RecorderTest, DoesNotRetryAPermanentFailure) {
  Start();
  const Result& result = Record(Impression());
  impressions.Answer(impressions.Take(), Fail(grpc::INVALID_ARGUMENT));
  EXPECT_EQ(result.code, grpc::INVALID_ARGUMENT);
}

TEST_F(RecorderTest, GivesUpWhenTheRetryTimeRunsOut) {
  options.retry_for = std::chrono::milliseconds(50);
  std::promise<grpc::StatusCode> given_up;
  Start();
  rewards.Serve(Fail(grpc::UNAVAILABLE));
  const auto start = std::chrono::steady_clock::now();
  recorder->Record(Reward(), [&](const Client::Receipt& receipt) {
    given_up.set_value(receipt.status.error_code());
  });
  EXPECT_EQ(given_up.get_future().get(), grpc::UNAVAILABLE);
  EXPECT_GE(std::chrono::steady_clock::now() - start, options.retry_for);
  recorder.reset();
}

TEST_F(RecorderTest, TellsOnGivenUpOnlyOfFailuresThatHaveNoCallback) {
  std::vector<std::string> given_up;
  options.on_given_up = [&](const Client::Feedback& feedback, const grpc::Status&) {
    given_up.push_back(feedback.decision_id);
  };
  Start();
  Record(Reward("has a callback"));
  rewards.Answer(rewards.Take(), Fail(grpc::INVALID_ARGUMENT));
  recorder->Record(Reward("fails"), nullptr);
  rewards.Answer(rewards.Take(), Fail(grpc::INVALID_ARGUMENT));
  recorder->Record(Reward("succeeds"), nullptr);
  Drain();
  EXPECT_THAT(given_up, ElementsAre("fails"));
}

TEST_F(RecorderTest, RefusesBeyondItsCapacityAndKeepsHalfForRewards) {
  options.most_unanswered = 4;
  Start();
  for (int i = 0; i < 2; ++i) EXPECT_EQ(Record(Impression()).callbacks, 0);
  EXPECT_EQ(Record(Impression()).code, grpc::RESOURCE_EXHAUSTED);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(Record(Reward()).callbacks, 0);
  EXPECT_EQ(Record(Reward()).code, grpc::RESOURCE_EXHAUSTED);
  rewards.Answer(rewards.Take(), kApply);
  EXPECT_EQ(Record(Reward()).callbacks, 0);
}

TEST_F(RecorderTest, TheDestructorFlushesWhatAwaitsARetry) {
  Start();
  const Result& result = Record(Reward());
  rewards.Answer(rewards.Take(), Fail(grpc::UNAVAILABLE));
  Drain();
  EXPECT_EQ(result.outcome, v1::APPLIED);
}

TEST_F(RecorderTest, TheDestructorGivesUpAfterALastTryWhenTheFlushRunsOut) {
  options.flush_for = {};
  Start();
  const Result& result = Record(Reward());
  rewards.Answer(rewards.Take(), Fail(grpc::UNAVAILABLE));
  rewards.Serve(Fail(grpc::DEADLINE_EXCEEDED));
  recorder.reset();
  EXPECT_EQ(result.code, grpc::DEADLINE_EXCEEDED);
}

TEST_F(RecorderTest, AppliesEachItemOnceUnderManyThreadsAndFailures) {
  constexpr size_t kThreads = 8;
  results.resize(kThreads * 1000);
  // The server fails every third item on its first two tries, and applies it on the third.
  std::vector<int> tries(results.size());
  const auto flaky = [&](const auto& batch, auto& response) {
    for (const auto& request : batch.requests()) {
      const size_t item = std::stoul(request.decision_id());
      auto& answer = *response.add_responses();
      if (++tries[item] < 3 && item % 3 == 0) {
        answer.mutable_error()->set_code(grpc::UNAVAILABLE);
      } else {
        answer.set_outcome(v1::APPLIED);
      }
    }
    return grpc::Status();
  };
  rewards.Serve(flaky);
  impressions.Serve(flaky);
  Start();
  std::vector<std::jthread> threads(kThreads);
  for (size_t t = 0; t < kThreads; ++t) {
    threads[t] = std::jthread([&, t] {
      for (size_t i = t; i < results.size(); i += kThreads)
        RecordAs(results[i], {.decision_id = std::to_string(i), .is_impression = t % 2 == 0});
    });
  }
  threads.clear();
  recorder.reset();
  for (size_t i = 0; i < results.size(); ++i) {
    ASSERT_EQ(results[i].outcome, v1::APPLIED) << i;
    ASSERT_EQ(tries[i], i % 3 == 0 ? 3 : 1) << i;
  }
}

TEST_F(RecorderTest, ARetractionTakesItsOwnCallAndBadTextIsRefusedAlone) {
  Start();
  EXPECT_EQ(Record({.decision_id = "id", .event_id = "\xFF"}).code, grpc::INVALID_ARGUMENT);
  const Result& result = Record({.decision_id = "id", .metric = "sale", .is_retraction = true});
  retractions.Serve([](const auto& batch, auto& response) {
    EXPECT_EQ(batch.requests(0).metric(), "sale");
    response.add_responses()->set_outcome(v1::EXPIRED);
    return grpc::Status();
  });
  recorder.reset();
  EXPECT_EQ(result.outcome, v1::EXPIRED);
}

}  // namespace
}  // namespace banditd
