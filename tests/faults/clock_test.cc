#include "absl/strings/str_cat.h"
#include "tests/faults/traffic.h"
#include "tests/support/test_store.h"

namespace banditd {
namespace {

constexpr int kTwoDays = 2 * 86'400;

class BadClock : public testing::TestWithParam<std::tuple<Database, int>> {
 protected:
  void Step(int seconds) const {
    std::filesystem::remove(folder / "step");
    std::filesystem::create_symlink(absl::StrCat(seconds), folder / "step");
  }
  void Start() {
    server.emplace(store.flags() + Words{"--http", "127.0.0.1:0"}, "127.0.0.1:0",
                   Preloading(STEPPED_CLOCK, "CLOCK_STEP=" + folder / "step"));
  }
  PlainClient client() const { return PlainClient({server->address()}); }
  std::string Choose(const std::string& name = "e") const {
    return Must(client().Choose(name)).decision_id();
  }
  // A server purges every ten ticks.
  void AwaitPurges() const {
    for (int tick = 0; tick < 22; ++tick) Traffic::AwaitCrashBound(server.value().address());
  }

  const TempDir folder;
  const TestStore store{std::get<0>(GetParam())};
  const int step = std::get<1>(GetParam());
  std::optional<Server> server;
};
INSTANTIATE_TEST_SUITE_P(, BadClock,
                         testing::Combine(testing::Values(Database::kSqlite, Database::kPostgres),
                                          testing::Values(kTwoDays, -kTwoDays)));

TEST_P(BadClock, AShortStepLosesNoRewardAndStopsNothing) {
  Start();
  client().Create("{name: e, arms: [A]}");
  client().Create("{name: brief, arms: [A], reward: {window: 1s}}");
  client().Create(
      "{name: patient, arms: [A, B], policy: {epsilon_greedy: {inverse_n: 1}}, "
      "stopping: {epsilon_below: 0.5, min_duration: 1h}}");
  for (int i = 0; i < 10; ++i) Choose("patient");
  const std::string counted = Choose();
  const std::string pending = Choose();
  const std::string late = Choose("brief");
  ASSERT_EQ(Must(client().Reward(counted)), v1::APPLIED);

  Step(step);
  ASSERT_TRUE(server->Logs("the time is in doubt"));
  const std::string during = Choose();
  AwaitPurges();
  EXPECT_THAT(client().Reward(late),
              FailsWith(absl::StatusCode::kUnavailable, "clock is in doubt"));
  EXPECT_THAT(server->Scrape(), HasSubstr("\nbanditd_clock_in_doubt 1"));
  Step(0);
  ASSERT_TRUE(server->Logs("no longer in doubt"));

  EXPECT_EQ(Must(client().Reward(counted)), v1::DUPLICATE);
  for (const std::string& id : {pending, during, Choose()})
    EXPECT_EQ(Must(client().Reward(id)), v1::APPLIED);
  EXPECT_EQ(Must(client().Reward(late)), v1::EXPIRED);
  EXPECT_EQ(Must(client().Report("patient")).state(), v1::Experiment::RUNNING);
}

TEST_P(BadClock, CountsAreCommittedDuringAStep) {
  Start();
  client().Create("{name: e, arms: [A]}");
  Step(step);
  ASSERT_TRUE(server->Logs("the time is in doubt"));
  Choose();
  EXPECT_TRUE(Eventually([&] { return store.CountRows("checkpoints WHERE position > 0") == 1; }));
}

TEST_P(BadClock, AServerThatStartsWithOnePurgesNothingThatIsPending) {
  Start();
  client().Create("{name: e, arms: [A]}");
  const std::string counted = Choose();
  const std::string pending = Choose();
  ASSERT_EQ(Must(client().Reward(counted)), v1::APPLIED);
  ASSERT_TRUE(Eventually([&] { return store.CountRows("marks") == 1; }));

  server.reset();
  Step(step);
  Start();
  AwaitPurges();
  if (std::get<0>(GetParam()) == Database::kPostgres) {
    // It tells the database's time, so it serves as any other replica does.
    EXPECT_TRUE(server->Logs("from the database's"));
    EXPECT_EQ(Must(client().Reward(counted)), v1::DUPLICATE);
  }
  Step(0);
  Start();
  EXPECT_EQ(Must(client().Reward(counted)), v1::DUPLICATE);
  EXPECT_EQ(Must(client().Reward(pending)), v1::APPLIED);
}

}  // namespace
}  // namespace banditd
