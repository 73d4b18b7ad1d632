#include "client/lib/client.h"

#include <sys/wait.h>

#include <csignal>
#include <latch>
#include <thread>

#include "tests/support/reports.h"
#include "tests/support/server.h"

namespace banditd {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

class Library : public testing::Test {
 protected:
  Library() {
    probe.Create("{name: e, arms: [{name: A, payload: " + std::string(30'000, 'x') + "}]}");
  }

  // Returns once the server has stopped running. It answers nothing until SIGCONT.
  void Freeze() {
    server->process().Signal(SIGSTOP);
    siginfo_t stopped{};
    ASSERT_EQ(waitid(P_PID, server->process().pid(), &stopped, WSTOPPED), 0);
  }

  TempDir folder;
  Words flags{"--data", folder / "data", "--http", "127.0.0.1:0"};
  std::unique_ptr<Server> server = std::make_unique<Server>(flags);
  std::string address = server->address();
  PlainClient probe{{address}};
  Client::Options options{.endpoint = {address}, .deadline = seconds(30)};
  v1::ChooseArmRequest request = Yaml<v1::ChooseArmRequest>("experiment: e");
};

// While the server is frozen no call can end. So the first three requests fill the in-flight slots,
// and all the others must leave together in a fourth call, however the threads are scheduled.
TEST_F(Library, MergesTheRequestsThatWaitIntoOneCall) {
  constexpr int kRequests = 100;
  // With no payload, all the decisions fit in one response.
  probe.Create("{name: small, arms: [A]}");
  request.set_experiment("small");
  std::vector<std::string> ids(kRequests);
  {
    Client client(options);
    Freeze();
    for (std::string& id : ids) {
      client.Choose(request, "Z",
                    [&id](const Client::Choice& choice) { id = choice.response.decision_id(); });
    }
    server->process().Signal(SIGCONT);
  }
  {
    Client client(options);
    Freeze();
    for (const std::string& id : ids) client.Reward(id, {}, nullptr);
    server->process().Signal(SIGCONT);
  }
  EXPECT_EQ(TotalOf(Must(probe.Report("small"))), (Sums{kRequests, kRequests, kRequests}));
  const std::string metrics = server->Scrape();
  for (const std::string method : {"BatchChooseArm", "BatchRecordReward"})
    EXPECT_THAT(metrics,
                HasSubstr("banditd_calls_total{method=\"" + method + "\",code=\"OK\"} 4\n"));
}

TEST_F(Library, ServesManyThreadsAndFlushesAtTheEnd) {
  {
    Client client(options);
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 250; ++i) {
          client.Choose(request, "Z", [&](const Client::Choice& choice) {
            client.Reward(choice.response.decision_id(), {}, nullptr);
          });
        }
        EXPECT_EQ(client.Reward(client.Choose(request, "Z").response.decision_id()).outcome,
                  v1::APPLIED);
      });
    }
  }
  // Their payloads fill several responses, so some were sent again; none was decided twice.
  EXPECT_EQ(TotalOf(Must(probe.Report())), (Sums{1004, 1004, 1004}));
}

TEST_F(Library, AFrozenServerGivesTheFallback) {
  options.deadline = milliseconds(200);
  Client client(options);
  Freeze();
  std::latch answered(50);
  for (int i = 0; i < 50; ++i) {
    client.Choose(request, "Z", [&](const Client::Choice& choice) {
      EXPECT_TRUE(choice.is_fallback());
      answered.count_down();
    });
  }
  const Client::Choice choice = client.Choose(request, "Z");
  answered.wait();
  EXPECT_EQ(choice.status.error_code(), grpc::DEADLINE_EXCEEDED);
  EXPECT_EQ(choice.response.arm(), "Z");
  EXPECT_EQ(choice.response.decision_id(), "");
  server->process().Signal(SIGCONT);
}

TEST_F(Library, ARewardIsRetriedThroughARestart) {
  Client client(options);
  const std::string id = client.Choose(request, "Z").response.decision_id();
  server.reset();
  std::atomic<v1::Outcome> outcome = v1::OUTCOME_UNSPECIFIED;
  client.Reward(id, {}, [&](const Client::Receipt& receipt) { outcome = receipt.outcome; });
  server = std::make_unique<Server>(flags, address);
  EXPECT_TRUE(Eventually([&] { return outcome == v1::APPLIED; }));
  EXPECT_EQ(client.Impression("not \xff text").status.error_code(), grpc::INVALID_ARGUMENT);
}

TEST_F(Library, WhatIsGivenUpReachesTheCaller) {
  server.reset();
  std::atomic<int> full = 0;
  std::atomic<int> unavailable = 0;
  options.most_unanswered = 10;
  options.flush_for = milliseconds(100);
  options.on_given_up = [&](const Client::Feedback&, const grpc::Status& status) {
    ++(status.error_code() == grpc::RESOURCE_EXHAUSTED ? full : unavailable);
  };
  {
    Client client(options);
    EXPECT_TRUE(client.Choose(request, "Z").is_fallback());
    for (int i = 0; i < 8; ++i) client.Impression("id", nullptr);
    for (int i = 0; i < 8; ++i) client.Reward("id", {}, nullptr);
  }
  EXPECT_EQ(full, 6);
  EXPECT_EQ(unavailable, 10);
}

TEST_F(Library, TextThatIsNotUtf8FailsOnlyItsOwnCall) {
  options.deadline = std::chrono::seconds(30);
  Client client(options);
  std::vector bad(4, request);
  bad[0].set_experiment("\xff");
  bad[1].mutable_eligible()->add_arms("caf\xe9");
  (*bad[2].mutable_bids())["\xc0\x80"] = 1;
  (*bad[3].mutable_context())["city"].set_string_value("M\374nchen");

  Freeze();  // So that the calls wait, and are merged.
  std::latch answered(24);
  for (size_t i = 0; i < 24; ++i) {
    const bool is_bad = i % 6 == 5;
    client.Choose(is_bad ? bad[i / 6] : request, "Z", [&, is_bad](const Client::Choice& choice) {
      EXPECT_EQ(choice.status.error_code(), is_bad ? grpc::INVALID_ARGUMENT : grpc::OK);
      answered.count_down();
    });
  }
  server->process().Signal(SIGCONT);
  answered.wait();
  EXPECT_THAT(client.Choose(bad[3], "Z").status.error_message(), HasSubstr("context: has text"));
}

}  // namespace
}  // namespace banditd
