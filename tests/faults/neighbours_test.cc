// What one caller's load may do to the others. `make bench SECTIONS=neighbours` times them.

#include "tests/support/neighbours.h"

#include <unistd.h>

#include <atomic>
#include <deque>
#include <thread>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "tests/support/loopback.h"
#include "tests/support/raw_http.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

class Neighbours : public testing::Test {
 protected:
  Neighbours() { client.Create("{name: e, arms: [A, B]}"); }

  void ExpectBystandersToBeServed() const {
    EXPECT_EQ(Must(client.Reward(Must(client.Choose()).decision_id())), v1::APPLIED);
    EXPECT_EQ(server.Ctl({"pause", "e"}).code, 0);
  }

  // Returns an experiment's number of decisions, once that is `at_least` and has stopped rising.
  int64_t FinalDecisions(const std::string& name, int64_t at_least = 0) const {
    EXPECT_TRUE(Eventually([&] { return Must(client.Report(name)).decisions() >= at_least; }));
    for (int64_t last = -1;; std::this_thread::sleep_for(std::chrono::milliseconds(500))) {
      const int64_t decisions = Must(client.Report(name)).decisions();
      if (std::exchange(last, decisions) == decisions) return decisions;
    }
  }

  const TestStore store{Database::kSqlite};
  Server server{store.flags()};
  const PlainClient client{{server.address()}, std::chrono::minutes(5)};
  Random random{1};
};

TEST_F(Neighbours, RewardsAreCommittedWhileAnEditOfALargeModelIsPlanned) {
  client.Create(LargeModel());
  v1::BatchChooseArmRequest batch;
  for (int i = 0; i < 100; ++i) {
    auto& context = *(*batch.add_requests() = LargeModelRequest(random)).mutable_context();
    // Half of the features are left out, which makes the plan eight times as quick.
    for (int feature = 55; feature < 110; ++feature) context.erase(absl::StrCat("f", feature));
  }
  Must(client.Call(&v1::Allocator::Stub::BatchChooseArm, batch));

  std::atomic<bool> answered = false;
  const std::jthread edit([&] {
    Must(client.Call(&v1::Experiments::Stub::PauseExperiment,
                     TestEngine::Named<v1::PauseExperimentRequest>("large")));
    answered = true;
  });
  // An edit is committed, then planned, and then answered. This counts rewards in that middle part.
  while (store.CountRows("audit") < 3) std::this_thread::yield();
  int rewards = 0;
  for (; !answered; ++rewards) Must(client.Reward(Must(client.Choose()).decision_id()));
  EXPECT_GE(rewards, 3);
  EXPECT_EQ(Must(client.Choose("large")).reason(), v1::ChooseArmResponse::FALLBACK);
}

TEST_F(Neighbours, ALargeModelWritesInProportionToItsDecisions) {
  client.Create(LargeModel());
  constexpr int kDecisions = 20;
  for (int i = 0; i < kDecisions; ++i)
    Must(client.Call(&v1::Allocator::Stub::ChooseArm, LargeModelRequest(random)));
  ASSERT_EQ(server.Stop(), 0);
  const auto db = Must(store.Connect());
  // The definition takes 4 KB. A decision has 111 dimensions, and 6,216 pairs of them.
  EXPECT_LT(Must(db->QueryInteger("SELECT SUM(LENGTH(record)) FROM banditd_log")),
            10'000 + 300 * kDecisions);
}

TEST_F(Neighbours, ABatchIsAbandonedAtItsDeadline) {
  client.Create(WideExperiment());
  const v1::BatchChooseArmRequest batch = WideBatch(random);
  Must(client.Choose("wide"));
  // The deadline doubles until the server has had time to begin.
  int64_t decisions = 1;
  for (auto deadline = std::chrono::milliseconds(25); decisions == 1; deadline *= 2) {
    const PlainClient impatient({server.address()}, deadline);
    EXPECT_FALSE(impatient.Call(&v1::Allocator::Stub::BatchChooseArm, batch).ok());
    decisions = FinalDecisions("wide");
  }
  EXPECT_LT(decisions, batch.requests_size());
}

TEST_F(Neighbours, AConnectionThatNeverReadsHoldsBoundedMemoryUntilItGoes) {
  client.Create(BulkyExperiment());
  auto unread = UnreadCalls::Batches(server.address(), 200);
  // Each answer has 64 decisions, and is charged 3.8 MB of the connection's 179 to 268.
  const int64_t answers = FinalDecisions("bulky", int64_t{40} * 64) / 64;
  EXPECT_LE(answers, 100);
  ExpectBystandersToBeServed();

  // If the memory were never released, the last of these would have room for about 14.
  for (int64_t round = 0, made = answers * 64; round < 4; ++round) {
    unread = nullptr;
    unread = UnreadCalls::Batches(server.address(), 200);
    made = FinalDecisions("bulky", made + int64_t{20} * 64);
  }
}

TEST_F(Neighbours, AnOperatorsUnreadAnswersAreBoundedToo) {
  client.Create(BulkyExperiment());
  const auto unread = UnreadCalls::Gets(server.address(), 4000);
  ExpectBystandersToBeServed();  // The operator's call queues behind them.
  // Each answer is charged 120 KB, of at most 268 MB.
  EXPECT_THAT(unread->CountAnswers(), testing::AllOf(testing::Gt(1000), testing::Lt(3000)));
}

TEST_F(Neighbours, OpenReflectionStreamsLockNobodyOut) {
  const auto streams = UnreadCalls::Reflection(server.address(), 300);
  ExpectBystandersToBeServed();
  // The request is `list_services: "*"`.
  EXPECT_TRUE(Eventually([&] {
    return PlainClient({server.address()}).CallWithBytes(kReflectionMethod, "\x3a\x01*") ==
           grpc::OK;
  }));
}

TEST(Descriptors, AServerThatRanOutOfThemAcceptsAgain) {
  const TempDir folder;
  Server server({"--data", folder / "data"}, "127.0.0.1:0", {"prlimit", "--nofile=80"});
  const PlainClient connected({server.address()});
  connected.Create("{name: e, arms: [A]}");
  const int port = server.LoggedPort("listening on ");
  std::vector<int> sockets(150);
  for (int& socket : sockets) socket = ConnectToLoopback(port);
  EXPECT_TRUE(server.Logs("file descriptors"));
  EXPECT_EQ(Must(connected.Reward(Must(connected.Choose()).decision_id())), v1::APPLIED);
  for (const int socket : sockets) close(socket);
  EXPECT_TRUE(Eventually([&] { return server.Ctl({"get", "e"}).code == 0; }));
}

TEST(Descriptors, IdleClientsOfBothHttpPortsCannotTakeThemAll) {
  const TempDir folder;
  Server server({"--data", folder / "data", "--http", "127.0.0.1:0", "--track", "127.0.0.1:0"},
                "127.0.0.1:0", {"taskset", "-c", "0", "prlimit", "--nofile=300"});
  std::deque<RawConnection> idle;
  for (const char* words : {"metrics on ", "tracking on "}) {
    const int port = server.LoggedPort(words);
    for (int i = 0; i < 350; ++i) idle.emplace_back(port);
    EXPECT_TRUE(
        Eventually([&] { return RawConnection(port).Ask(GetRequest("/none")).status == 404; }));
  }
  PlainClient({server.address()}).Create("{name: e, arms: [A]}");
  EXPECT_EQ(server.Stop(), 0);
}

}  // namespace
}  // namespace banditd
