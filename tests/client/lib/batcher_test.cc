#include "client/lib/batcher.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <atomic>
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

using Batch = v1::BatchChooseArmRequest;
using BatchResponse = v1::BatchChooseArmResponse;
using DecisionBatcher = Batcher<Batch, BatchResponse>;

constexpr auto kTimeout = std::chrono::minutes(1);
constexpr int kSlots = DecisionBatcher::kMaxInFlight;

// Gives each request its experiment's name as the arm, so that a misrouted response shows.
grpc::Status Echo(const Batch& batch, BatchResponse& response) {
  for (const v1::ChooseArmRequest& request : batch.requests())
    response.add_responses()->set_arm(request.experiment());
  return {};
}

// Echoes, but gives the items from `first` on an error of their own.
auto FailItemsFrom(int first, grpc::StatusCode code) {
  return [=](const Batch& batch, BatchResponse& response) {
    Echo(batch, response);
    for (int i = first; i < batch.requests_size(); ++i) {
      response.mutable_responses(i)->clear_arm();
      response.mutable_responses(i)->mutable_error()->set_code(code);
    }
    return grpc::Status();
  };
}

class BatcherTest : public testing::Test {
 protected:
  // What the callback of one request was given. Its fields are not atomic, so the thread sanitizer
  // also checks that the destructor waits for callbacks.
  struct Result {
    int callbacks = 0;
    grpc::StatusCode code = grpc::UNKNOWN;
    bool echoed = false;
  };

  // Every test ends by checking that each request had exactly one callback.
  void TearDown() override {
    if (batcher) Drain();
    EXPECT_THAT(results, Each(testing::Field(&Result::callbacks, 1)));
    EXPECT_LE(transport.peak_in_flight(), kSlots);
  }

  void SubmitAs(Result& result, const std::string& name) {
    v1::ChooseArmRequest request;
    request.set_experiment(name);
    batcher->Submit(std::move(request), [&result, name](const grpc::Status& status,
                                                        const v1::ChooseArmResponse& response) {
      result = {result.callbacks + 1, status.error_code(), response.arm() == name};
    });
  }

  // Submits `count` distinct requests, each a little longer than `padding` bytes.
  void Submit(size_t count, size_t padding = 0) {
    for (size_t i = 0; i < count; ++i) {
      const std::string name = std::to_string(results.size()) + std::string(padding, 'x');
      SubmitAs(results.emplace_back(), name);
    }
  }

  // Returns the only call in flight, which holds the last `count` of `results`.
  FakeTransport<Batch, BatchResponse>::Call MergedCall(size_t count) {
    Submit(kSlots + count);
    for (int i = 0; i < kSlots; ++i) transport.Answer(transport.Take(), Echo);
    return transport.Take();
  }

  // Answers all that is left, and destroys the batcher.
  void Drain() {
    transport.Serve(Echo);
    batcher.reset();
  }

  std::vector<grpc::StatusCode> MergedCodes() const {
    std::vector<grpc::StatusCode> codes;
    for (size_t i = kSlots; i < results.size(); ++i) codes.push_back(results[i].code);
    return codes;
  }

  bool AllEchoed() const { return std::ranges::all_of(results, &Result::echoed); }

  // A deque keeps its elements in place as it grows.
  std::deque<Result> results;
  FakeTransport<Batch, BatchResponse> transport;
  std::unique_ptr<DecisionBatcher> batcher = std::make_unique<DecisionBatcher>(transport, kTimeout);
};

TEST_F(BatcherTest, SendsAtOnceUpToTheInFlightLimitAndThenMerges) {
  Submit(13);
  EXPECT_THAT(transport.sizes(), ElementsAre(1, 1, 1));
  transport.Answer(transport.Take(), Echo);
  EXPECT_THAT(transport.sizes(), ElementsAre(1, 1, 1, 10));
  Drain();
  EXPECT_TRUE(AllEchoed());
}

TEST_F(BatcherTest, FreesASlotWhenNothingWaits) {
  for (int i = 0; i < 2 * kSlots; ++i) {
    Submit(1);
    transport.Answer(transport.Take(), Echo);
  }
  EXPECT_EQ(transport.peak_in_flight(), 1);
}

TEST_F(BatcherTest, SplitsAtTheItemLimit) {
  Submit(kSlots + DecisionBatcher::kMaxItems + 5);
  for (int i = 0; i < 2; ++i) transport.Answer(transport.Take(), Echo);
  EXPECT_THAT(transport.sizes(), ElementsAre(1, 1, 1, DecisionBatcher::kMaxItems, 5));
}

TEST_F(BatcherTest, SplitsAtTheByteLimitAndSendsAnOversizedRequestAlone) {
  Submit(kSlots);
  Submit(4, DecisionBatcher::kMaxBytes / 4);
  Submit(1, DecisionBatcher::kMaxBytes);
  Submit(1);
  for (int i = 0; i < 4; ++i) transport.Answer(transport.Take(), Echo);
  EXPECT_THAT(transport.sizes(), ElementsAre(1, 1, 1, 3, 1, 1, 1));
}

TEST_F(BatcherTest, GivesACallTheDeadlineOfItsNewestRequest) {
  Submit(kSlots + 5);
  const auto before = std::chrono::steady_clock::now();
  Submit(1);
  const auto after = std::chrono::steady_clock::now();
  for (int i = 0; i < kSlots; ++i) transport.Answer(transport.Take(), Echo);
  const auto call = transport.Take();
  EXPECT_GE(call.deadline, before + kTimeout);
  EXPECT_LE(call.deadline, after + kTimeout);
  transport.Answer(call, Echo);
}

TEST_F(BatcherTest, ExpiresAMergedRequestAtItsOwnDeadline) {
  using Steady = std::chrono::steady_clock;
  constexpr auto kShortTimeout = std::chrono::milliseconds(2500);
  batcher = std::make_unique<DecisionBatcher>(transport, kShortTimeout);
  Submit(kSlots);
  std::array<std::promise<Steady::time_point>, 2> expired;
  std::array<Steady::time_point, 2> submitted;
  for (size_t i = 0; i < 2; ++i) {
    if (i > 0) std::this_thread::sleep_for(kShortTimeout * 4 / 5);
    submitted[i] = Steady::now();
    batcher->Submit({}, [&, i](const grpc::Status& status, const v1::ChooseArmResponse&) {
      EXPECT_EQ(status.error_code(), grpc::DEADLINE_EXCEEDED);
      expired[i].set_value(Steady::now());  // A second callback would throw.
    });
  }
  for (int i = 0; i < kSlots; ++i) transport.Answer(transport.Take(), Echo);
  // Both have their callbacks while the call is still in flight.
  const Steady::time_point first = expired[0].get_future().get();
  EXPECT_GE(first, submitted[0] + kShortTimeout);
  EXPECT_LT(first, submitted[1] + kShortTimeout);
  EXPECT_GE(expired[1].get_future().get(), submitted[1] + kShortTimeout);
  Drain();
}

TEST_F(BatcherTest, DoesNotCopyARequest) {
  v1::ChooseArmRequest request;
  request.set_experiment(std::string(100, 'x'));
  const void* const bytes = request.experiment().data();
  batcher->Submit(std::move(request), [](const grpc::Status&, const v1::ChooseArmResponse&) {});
  const auto call = transport.Take();
  EXPECT_EQ(call.batch->requests(0).experiment().data(), bytes);
  transport.Answer(call, Echo);
}

TEST_F(BatcherTest, RequeuesItemsThatHadNoRoomInTheResponse) {
  transport.Answer(MergedCall(5), FailItemsFrom(2, grpc::RESOURCE_EXHAUSTED));
  EXPECT_EQ(results.back().callbacks, 0);
  Drain();
  EXPECT_THAT(transport.sizes(), ElementsAre(1, 1, 1, 5, 3));
  EXPECT_TRUE(AllEchoed());
}

TEST_F(BatcherTest, RequeuesInOrderEvenIfTheFirstItemWasRefused) {
  transport.Answer(MergedCall(3), [](const Batch& batch, BatchResponse& response) {
    FailItemsFrom(0, grpc::RESOURCE_EXHAUSTED)(batch, response);
    response.mutable_responses(0)->mutable_error()->set_code(grpc::NOT_FOUND);
    return grpc::Status();
  });
  const auto call = transport.Take();
  EXPECT_EQ(call.batch->requests(0).experiment(), std::to_string(kSlots + 1));
  transport.Answer(call, Echo);
  EXPECT_THAT(MergedCodes(), ElementsAre(grpc::NOT_FOUND, grpc::OK, grpc::OK));
}

TEST_F(BatcherTest, DoesNotRequeueWhenEvenTheFirstItemHadNoRoom) {
  transport.Answer(MergedCall(2), FailItemsFrom(0, grpc::RESOURCE_EXHAUSTED));
  EXPECT_THAT(MergedCodes(), Each(grpc::RESOURCE_EXHAUSTED));
}

TEST_F(BatcherTest, GivesAnItemItsOwnError) {
  transport.Answer(MergedCall(3), FailItemsFrom(2, grpc::NOT_FOUND));
  EXPECT_THAT(MergedCodes(), ElementsAre(grpc::OK, grpc::OK, grpc::NOT_FOUND));
}

TEST_F(BatcherTest, FailsEveryItemOfAFailedCallAndDoesNotRetry) {
  transport.Answer(MergedCall(3), [](const Batch&, BatchResponse&) {
    return grpc::Status(grpc::UNAVAILABLE, "down");
  });
  EXPECT_THAT(MergedCodes(), Each(grpc::UNAVAILABLE));
  EXPECT_THAT(transport.sizes(), ElementsAre(1, 1, 1, 3));
}

TEST_F(BatcherTest, FailsEveryItemOfAResponseThatIsTooShort) {
  transport.Answer(MergedCall(3), [](const Batch&, BatchResponse& response) {
    response.add_responses();
    return grpc::Status();
  });
  EXPECT_THAT(MergedCodes(), Each(grpc::INTERNAL));
}

TEST_F(BatcherTest, FailsEveryItemOfAResponseThatIsTooLong) {
  transport.Answer(MergedCall(3), [](const Batch& batch, BatchResponse& response) {
    response.add_responses();
    return Echo(batch, response);
  });
  EXPECT_THAT(MergedCodes(), Each(grpc::INTERNAL));
}

TEST_F(BatcherTest, ALoneCallTakesASlotAndPassesItOn) {
  EXPECT_TRUE(batcher->CallAlone([&] {
    EXPECT_FALSE(batcher->CallAlone([] { ADD_FAILURE(); }));
    Submit(6);
    EXPECT_THAT(transport.sizes(), ElementsAre(1, 1));
  }));
  EXPECT_THAT(transport.sizes(), ElementsAre(1, 1, 4));
}

TEST_F(BatcherTest, TheDestructorWaitsForRequestsThatCallbacksSubmit) {
  int remaining = 1000;
  DecisionBatcher& dying = *batcher;
  DecisionBatcher::Done next = [&](const grpc::Status&, const v1::ChooseArmResponse&) {
    if (--remaining > 0) dying.Submit({}, next);
  };
  dying.Submit({}, next);
  Drain();
  EXPECT_EQ(remaining, 0);
}

TEST_F(BatcherTest, AnswersEachRequestOnceUnderManyThreadsAndFailures) {
  constexpr size_t kThreads = 8;
  results.resize(kThreads * 2000);
  std::atomic<int> calls = 0;
  transport.Serve([&](const Batch& batch, BatchResponse& response) {
    switch (calls.fetch_add(1, std::memory_order_relaxed) % 4) {
      case 0:
        return FailItemsFrom(batch.requests_size() / 2 + 1, grpc::RESOURCE_EXHAUSTED)(batch,
                                                                                      response);
      case 1:
        return grpc::Status(grpc::UNAVAILABLE, "down");
      default:
        return Echo(batch, response);
    }
  });
  std::vector<std::jthread> threads(kThreads);
  for (size_t t = 0; t < kThreads; ++t) {
    threads[t] = std::jthread([&, t] {
      for (size_t i = t; i < results.size(); i += kThreads) {
        SubmitAs(results[i], std::to_string(i));
        batcher->CallAlone([] {});
      }
    });
  }
  threads.clear();
  batcher.reset();
  for (const Result& result : results)
    ASSERT_EQ(result.code, result.echoed ? grpc::OK : grpc::UNAVAILABLE);
}

}  // namespace
}  // namespace banditd
