#include "tests/faults/traffic.h"
#include "tests/support/test_store.h"

namespace banditd {
namespace {

class OneServer : public testing::TestWithParam<Database> {};
ON_BOTH_DATABASES(OneServer);

TEST_P(OneServer, KilledInALoopLosesNoRewardAndOnlyTheLatestSelections) {
  const TestStore store(GetParam());
  std::optional<Server> server(std::in_place, store.flags());
  const std::string address = server->address();
  Traffic traffic(address);
  for (int kills = 0; kills < 8; ++kills) {
    traffic.AwaitApplied();
    traffic.Crash(*server);
    server.emplace(store.flags(), address);
  }
  traffic.Verify(address);
}

TEST_P(OneServer, ACrashLosesNoSelectionThatIsOlderThanTheBound) {
  const TestStore store(GetParam());
  std::optional<Server> server(std::in_place, store.flags());
  PlainClient({server->address()}).Create("{name: e, arms: [A, B]}");
  for (int made = 0; made < 40;) {
    const PlainClient client({server->address()});
    for (int i = 0; i < 10; ++i, ++made) Must(client.Choose());
    Traffic::AwaitCrashBound(server->address());
    server.emplace(store.flags());  // This kills the old one.
    ASSERT_EQ(Must(PlainClient({server->address()}).Report()).decisions(), made);
  }
}

class FailingDisk : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, FailingDisk, testing::Values("FAIL_WRITES", "FAIL_SYNCS"),
                         [](const auto& test) { return test.param; });

TEST_P(FailingDisk, AcknowledgesNothingAndRecoversWithNoRestart) {
  const TempDir folder;
  const Words flags{"--data", folder / "data"};
  std::optional<Server> server(std::in_place, flags, "127.0.0.1:0",
                               Preloading(FAILING_DISK, GetParam() + "=" + folder / "broken"));
  const std::string address = server->address();
  Traffic traffic(address);
  traffic.AwaitApplied();

  folder.Write("broken", "");
  traffic.AwaitRefusals();
  const int64_t applied = traffic.applied();
  traffic.AwaitRefusals();
  EXPECT_THAT(PlainClient({address}).Reward(traffic.Choose(address)),
              FailsWith(absl::StatusCode::kUnavailable, "store"));
  // Each of four drivers may have been slow to count a batch of eight from before the fault.
  EXPECT_LE(traffic.applied(), applied + int64_t{4} * 8);
  EXPECT_TRUE(Must(IsServing(address)));

  std::filesystem::remove(folder / "broken");
  traffic.AwaitApplied();
  EXPECT_EQ(traffic.failed_decisions(), 0);
  // What was acknowledged must be on disk, not only in memory.
  traffic.Crash(*server);
  server.emplace(flags, address);
  traffic.Verify(address);
}

}  // namespace
}  // namespace banditd
