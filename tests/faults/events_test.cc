#include <atomic>

#include "client/lib/client.h"
#include "tests/support/event_model.h"
#include "tests/support/server.h"
#include "tests/support/test_store.h"

namespace banditd {
namespace {

class EventsUnderCrashes : public testing::TestWithParam<Database> {};
ON_BOTH_DATABASES(EventsUnderCrashes);

Client::Feedback FeedbackOf(const v1::RecordRewardRequest& request) {
  return {request.decision_id(), false, request.reward(), request.metric(), request.event_id()};
}

Client::Feedback FeedbackOf(const v1::RetractRewardRequest& request) {
  return {request.decision_id(), false, std::nullopt, request.metric(), request.event_id(), true};
}

// The server is killed with calls in flight, which the library then retries in any order.
TEST_P(EventsUnderCrashes, ComeToTheTotalsOfTheModel) {
  const TestStore store(GetParam());
  std::optional<Server> server(std::in_place, store.flags());
  const std::string address = server->address();
  EventModel model;
  {
    const PlainClient probe({address});
    probe.Create(EventModel::kExperiment);
    for (int i = 0; i < 2000; ++i) model.Add(Must(probe.Choose()));
  }
  Random random(3);
  std::atomic<int> answered = 0;
  Client client({.endpoint = {address}});
  constexpr int kRounds = 5;
  constexpr int kCalls = 4000;
  for (int round = 0; round < kRounds; ++round) {
    for (int i = 0; i < kCalls; ++i) {
      client.Record(std::visit([](const auto& request) { return FeedbackOf(request); },
                               model.Draw(random).request),
                    [&](const Client::Receipt& receipt) {
                      EXPECT_TRUE(receipt.status.ok()) << receipt.status.error_message();
                      ++answered;
                    });
    }
    ASSERT_TRUE(Eventually([&] { return answered > round * kCalls; }));
    server.emplace(store.flags(), address);  // This kills the old one.
  }
  ASSERT_TRUE(Eventually([&] { return answered == kRounds * kCalls; }));
  server.emplace(store.flags(), address);
  EXPECT_EQ(EventModel::Found(Must(PlainClient({address}).Report()).arms(), &v1::ArmReport::name),
            model.Expected());
  EXPECT_EQ(RunCommand(Words{BANDITD, "check"} + store.flags()).code, 0);
}

}  // namespace
}  // namespace banditd
