// Upgrading a store is all or nothing.
#include <csignal>
#include <cstdint>
#include <set>

#include "absl/strings/str_cat.h"
#include "server/store/backup.h"
#include "server/store/schema.h"
#include "tests/formats/released_store.h"
#include "tests/support/server.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

int64_t VersionOf(const TestStore& store) {
  const auto db = Must(store.Connect());
  Must(db->Begin(Store::Access::kWrite));  // It waits for a killed writer's transaction to end.
  return Must(ReadVersion(*db));
}

// Opens the store in another process, and kills that at one of its writes. Returns false if the
// process finished before making so many.
bool KillWhileOpening(const TestStore& store, int write) {
  const Finished finished =
      RunCommand(Preloading(KILL_AT_WRITE, absl::StrCat("KILL_AT_WRITE=", write)) +
                 Words{OPEN_STORE, store.place()});
  EXPECT_THAT(finished.code, testing::AnyOf(0, 128 + SIGKILL)) << finished.err;
  return finished.code == 128 + SIGKILL;
}

class MigrationTest : public testing::TestWithParam<Database> {};
ON_BOTH_DATABASES(MigrationTest);

TEST_P(MigrationTest, AnUpgradeSurvivesAKillAtEveryWrite) {
  std::set<int64_t> versions;
  for (int write = 1;; ++write) {
    SCOPED_TRACE(write);
    const ReleasedStore released(GetParam());
    if (!KillWhileOpening(released.store(), write)) break;
    versions.insert(VersionOf(released.store()));
    released.ExpectWhole(released.store());
    EXPECT_EQ(VersionOf(released.store()), SchemaVersion());
  }
  // Kills fell on both sides of the commit, and none left anything in between.
  EXPECT_THAT(versions, testing::ElementsAre(1, SchemaVersion()));
}

TEST_P(MigrationTest, MakingANewStoreSurvivesAKillAtEveryWrite) {
  std::set<int64_t> versions;
  for (int write = 1;; ++write) {
    SCOPED_TRACE(write);
    const TestStore store(GetParam());
    if (!KillWhileOpening(store, write)) break;
    versions.insert(VersionOf(store));
    TestEngine engine(store);
    engine.Create("{name: e, arms: [A]}");
    EXPECT_EQ(Must(engine.Reward(engine.Choose().decision_id())), v1::APPLIED);
  }
  EXPECT_THAT(versions, testing::ElementsAre(0, SchemaVersion()));
}

TEST_P(MigrationTest, AServerThatCannotStartLeavesTheOldFormat) {
  const ReleasedStore released(GetParam());
  const TempDir folder;
  const Server other({"--data", folder / "data"});
  for (const Words& flags : {Words{"--listen", other.address()},
                             Words{"--listen", "127.0.0.1:0", "--http", other.address()}}) {
    EXPECT_THAT(RunCommand(Words{BANDITD} + flags + released.store().flags()).err,
                HasSubstr("cannot listen"));
    EXPECT_EQ(VersionOf(released.store()), 1);
  }
}

TEST(Migration, AnOlderStoreRestoredUnderARunningServerIsUpgradedAgain) {
  const ReleasedStore released(Database::kPostgres);
  const TestStore& store = released.store();
  {
    TestEngine engine(store, released.fixture().time());
    engine.Create("{name: since-the-backup, arms: [A]}");
    // Dropping the tables can deadlock with the server, which fails one of the two.
    ASSERT_TRUE(Eventually([&] {
      return RunCommand({PostgresServer::Program("pg_restore"), "--clean", "--single-transaction",
                         "--dbname", store.place(), absl::StrCat(FIXTURES, "/0.1.0/postgres.dump")})
                 .code == 0;
    }));
    EXPECT_TRUE(Eventually(
        [&] { return absl::IsNotFound(engine.operations.Observe("since-the-backup").status()); }));
  }
  EXPECT_EQ(VersionOf(store), SchemaVersion());
  released.ExpectWhole(store);
}

TEST_P(MigrationTest, ABackupOrMoveKeepsTheOldFormatUntilItIsServed) {
  const ReleasedStore released(Database::kSqlite);
  const TestStore copy(GetParam());
  Must(CopyStore(*Must(OpenSqlite(released.store().place(), {.own = false})),
                 *Must(copy.Connect())));
  EXPECT_EQ(VersionOf(released.store()), 1);
  EXPECT_EQ(VersionOf(copy), 1);
  released.ExpectWhole(copy);
}

}  // namespace

}  // namespace banditd
