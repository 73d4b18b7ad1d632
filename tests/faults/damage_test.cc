#include <filesystem>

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

}  // namespace
}  // namespace banditd
