// A budget of selections under crashes and an outage of the store.
#include <atomic>
#include <thread>

#include "tests/support/postgres_server.h"
#include "tests/support/server.h"

namespace banditd {
namespace {

// Returns how many of a batch's requests got an arm. A failed call got none.
int Serve(const PlainClient& client, int requests) {
  v1::BatchChooseArmRequest batch;
  for (int i = 0; i < requests; ++i) batch.add_requests()->set_experiment("e");
  const auto answers = client.Call(&v1::Allocator::Stub::BatchChooseArm, batch)
                           .value_or(v1::BatchChooseArmResponse());
  return static_cast<int>(
      std::ranges::count(answers.responses(), "A", &v1::ChooseArmResponse::arm));
}

class BudgetFaults : public testing::Test {
 protected:
  static constexpr int kLimit = 100'000;

  BudgetFaults() {
    for (auto& replica : replicas) replica.emplace(flags);
    Client(0).Create("{name: e, arms: [A], budgets: [{arm: A, selections: 100000}]}");
    for (int i = 0; i < 2; ++i) EXPECT_TRUE(Eventually([&] { return Serve(Client(i), 1) == 1; }));
  }

  PlainClient Client(int i) { return PlainClient({replicas[i].value().address()}); }

  // Uses the budget up on both replicas at once, and returns how many decisions that made. A slow
  // commit can look like the end, so it goes on for up to a minute to make `expected`.
  int UseUp(int expected) {
    std::atomic<int> served = 0;
    std::vector<std::jthread> threads;
    threads.reserve(2);
    for (int i = 0; i < 2; ++i) {
      threads.emplace_back([&served, expected, client = Client(i)] {
        for (int empty = 0; empty < (served < expected ? 3000 : 30);
             std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
          const int more = Serve(client, 1000);
          served += more;
          empty = more > 0 ? 0 : empty + 1;
        }
      });
    }
    threads.clear();
    return served;
  }

  PostgresServer postgres;
  Words flags{"--store", postgres.Uri("postgres")};
  std::array<std::optional<Server>, 2> replicas;
};

TEST_F(BudgetFaults, EachCrashForfeitsAtMostAFiftiethAndNoneLetsItPass) {
  constexpr int kCrashes = 4;
  int served = 2;
  for (int i = 0; i < kCrashes; ++i) {
    served += Serve(Client(i % 2), 500);
    replicas[i % 2].emplace(flags);  // This kills the old one.
    ASSERT_TRUE(Eventually([&] { return Serve(Client(i % 2), 1) == 1; }));
    ++served;
  }
  served += UseUp(kLimit - kCrashes * kLimit / 50 - served);
  EXPECT_LT(served, kLimit);
  EXPECT_GE(served, kLimit - kCrashes * kLimit / 50);
}

TEST_F(BudgetFaults, AnOutageServesFromLeasesAndThenWithholds) {
  postgres.Kill();
  int served = 2;
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(Serve(Client(i), 1400), 1400);
    served += 1400 + Serve(Client(i), 4000);
    EXPECT_EQ(Serve(Client(i), 100), 0);
  }
  EXPECT_LE(served, 2 + 2 * kLimit / 50);
  postgres.Start();
  ASSERT_TRUE(Eventually([&] { return Serve(Client(0), 1) == 1; }));
  EXPECT_EQ(served + 1 + UseUp(kLimit - served - 1), kLimit);
}

}  // namespace
}  // namespace banditd
