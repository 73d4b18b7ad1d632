#include <filesystem>

#include "tests/faults/traffic.h"
#include "tests/support/server.h"

namespace banditd {
namespace {

namespace fs = std::filesystem;

class Damage : public testing::Test {
 protected:
  Damage() { client.Create("{name: e, arms: [A]}"); }

  absl::StatusOr<v1::Outcome> Reward() const {
    return client.Reward(Must(client.Choose()).decision_id());
  }

  const TempDir folder;
  Server server{{"--data", folder / "data"}};
  const PlainClient client{{server.address()}};
};

class LostFile : public Damage,
                 public testing::WithParamInterface<std::tuple<const char*, bool>> {};
INSTANTIATE_TEST_SUITE_P(, LostFile,
                         testing::Combine(testing::Values("data/banditd.db", "data/banditd.db-wal"),
                                          testing::Bool()));

TEST_P(LostFile, NoRewardIsAcknowledged) {
  const auto [name, deleted] = GetParam();
  ASSERT_EQ(Must(Reward()), v1::APPLIED);
  if (deleted) {
    fs::remove(folder / name);
  } else {
    fs::resize_file(folder / name, 0);
  }
  for (int i = 0; i < 3; ++i)
    EXPECT_THAT(Reward(), FailsWith(absl::StatusCode::kUnavailable, "store"));
  EXPECT_THAT(server.Ctl({"pause", "e"}).err, HasSubstr("was deleted, replaced or cut short"));
}

TEST_F(Damage, AnEmptyFileIsNotServedAsANewStore) {
  ASSERT_EQ(server.Stop(), 0);
  fs::resize_file(folder / "data/banditd.db", 0);
  EXPECT_THAT(RunCommand({BANDITD, "--listen", "127.0.0.1:0", "--data", folder / "data"}).err,
              HasSubstr("is empty"));
}

TEST_F(Damage, ABackupAppearsWholeOrNotAtAll) {
  const auto backup_to = [&](const std::string& name) {
    return Words{BANDITD, "backup", "--data", folder / "data", "--to", folder / name};
  };
  fs::create_directories(folder / "backups/existing");
  for (const std::string name : {"backups/new", "backups/existing"})
    EXPECT_EQ(RunCommand(Words{"prlimit", "--fsize=40000"} + backup_to(name)).code, 1) << name;
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(folder / "backups"), {}), 1);

  for (const std::string name : {"backups/new/", "backups/existing"}) {
    MustRun(Words{"env", "BANDITD_STORE=postgresql://127.0.0.1:1/unused"} + backup_to(name));
    EXPECT_THAT(RunCommand(backup_to(name)).err, HasSubstr("holds a banditd store already"));
    EXPECT_EQ(Server({"--data", folder / name}).Ctl({"get", "e"}).code, 0) << name;
  }
}

TEST_F(Damage, AfterARestoreNoArmIsCreditedForOneThatTheBackupLacks) {
  MustRun({BANDITD, "backup", "--data", folder / "data", "--to", folder / "backup"});
  const auto choose = [&](const PlainClient& selector, const std::string& arm) {
    // The bid decides, and both arms are eligible, so each id names the other too.
    const auto request =
        Yaml<v1::ChooseArmRequest>("{experiment: e, bids: [{key: " + arm + ", value: 1e9}]}");
    v1::ChooseArmResponse response;
    while (response.arm() != arm)
      response = Must(selector.Call(&v1::Allocator::Stub::ChooseArm, request));
    return response.decision_id();
  };
  for (const char* arm : {"lost", "lost-too"})
    ASSERT_EQ(server.Ctl({"arm", "add", "e", arm}).code, 0);
  const std::string of_lost = choose(client, "lost");
  const std::string of_kept = choose(client, "A");

  Server restored({"--data", folder / "backup"});
  const PlainClient selector({restored.address()});
  ASSERT_EQ(restored.Ctl({"arm", "add", "e", "new"}).code, 0);
  EXPECT_THAT(selector.Reward(of_lost), FailsWith(absl::StatusCode::kNotFound, "restored"));
  EXPECT_EQ(Must(selector.Reward(of_kept)), v1::APPLIED);
  EXPECT_EQ(Must(selector.Report()).arms(1).rewards(), 0);
  EXPECT_EQ(Must(selector.Reward(choose(selector, "new"))), v1::APPLIED);
  EXPECT_EQ(restored.Stop(), 0);
  EXPECT_EQ(RunCommand({BANDITD, "check", "--data", folder / "backup"}).code, 0);
}

TEST(TimeZone, AServerThatLacksOneLosesNothingOfItsExperiment) {
  const TempDir folder;
  const Words flags{"--data", folder / "data"};
  std::optional<Server> server(flags);
  const auto client = [&] { return PlainClient({server.value().address()}); };
  client().Create("{name: e, arms: [A], time_zone: Europe/Berlin}");
  ASSERT_EQ(Must(client().Reward(Must(client().Choose()).decision_id())), v1::APPLIED);

  server.emplace(flags, "127.0.0.1:0", Words{"env", "TZDIR=" + folder / "none"});
  EXPECT_THAT(client().Choose(), FailsWith(absl::StatusCode::kDataLoss, "install tzdata"));
  EXPECT_NE(server->Ctl({"delete", "e", "--yes"}).code, 0);
  // The commit log is cut after 150 ticks.
  client().Create("{name: other, arms: [A]}");
  for (int tick = 0; tick < 180; ++tick) {
    Must(client().Choose("other"));
    Traffic::AwaitCrashBound(server->address());
  }
  server.emplace(flags);
  EXPECT_EQ(Must(client().Report()).arms(0).rewards(), 1);
}

}  // namespace
}  // namespace banditd
