#include "server/store/schema.h"

#include <fstream>

#include "server/base/read_file.h"
#include "server/store/backup.h"
#include "tests/support/reports.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

absl::Status StartOn(const TestStore& store) {
  auto connection = store.Connect();
  if (!connection.ok()) return connection.status();
  return Engine(MakeSqlStore(*std::move(connection)), {}).Start();
}

class SchemaTest : public testing::TestWithParam<Database> {};
ON_BOTH_DATABASES(SchemaTest);

TEST_P(SchemaTest, AStoreFromANewerVersionIsRefusedUntouched) {
  const TestStore store(GetParam());
  Must(StartOn(store));
  {
    const auto db = Must(store.Connect());
    Must(db->Begin(Store::Access::kWrite));
    Must(db->Execute("UPDATE banditd_head SET version = version + 1, keys = ''"));
    Must(db->Commit());
  }
  const auto contents = [&] {
    if (GetParam() == Database::kSqlite) return Must(ReadFile(store.place() + "/banditd.db"));
    return MustRun({PostgresServer::Program("psql"), "-c", "TABLE banditd_head", "-c",
                    "TABLE banditd_log", store.place()});
  };
  const std::string before = contents();
  EXPECT_THAT(StartOn(store), FailsWith(absl::StatusCode::kFailedPrecondition, "format version"));
  EXPECT_EQ(contents(), before);
}

TEST_P(SchemaTest, ACopyKeepsTotalsAndPendingIdsAndOverwritesNothing) {
  const TestStore from(Database::kSqlite);
  const TestStore to(GetParam());
  TestEngine live(from);
  live.Create("{name: e, arms: [A, B]}");
  const auto decisions = live.ChooseMany(10);
  Must(live.Reward(decisions[0].decision_id()));
  const auto copy = [&] {
    return CopyStore(*Must(OpenSqlite(from.place(), {.own = false})), *Must(to.Connect()));
  };
  Must(copy());
  EXPECT_THAT(copy(), FailsWith(absl::StatusCode::kAlreadyExists, "already"));

  TestEngine copied(to);
  EXPECT_EQ(Must(copied.Reward(decisions[0].decision_id())), v1::DUPLICATE);
  EXPECT_EQ(Must(copied.Reward(decisions[1].decision_id())), v1::APPLIED);
  EXPECT_EQ(TotalOf(copied.Report()), (Sums{10, 2, 2}));
  EXPECT_EQ(Must(copied.operations.ListChanges({})).changes_size(), 1);
}

TEST(Sqlite, OnlyItsOwnerCanReadItOrServeIt) {
  namespace fs = std::filesystem;
  const TestStore store(Database::kSqlite);
  TestEngine engine(store);
  for (const auto& file : fs::directory_iterator(store.place())) {
    EXPECT_EQ(file.status().permissions(), fs::perms::owner_read | fs::perms::owner_write) << file;
  }
  EXPECT_THAT(store.Connect(), FailsWith(absl::StatusCode::kFailedPrecondition, "another banditd"));
}

TEST(Sqlite, ADamagedFileIsRefused) {
  const TestStore store(Database::kSqlite);
  Must(StartOn(store));
  std::ofstream(store.place() + "/banditd.db") << std::string(5000, 'x');
  EXPECT_THAT(StartOn(store), FailsWith(absl::StatusCode::kDataLoss, "not a database"));
}

TEST(Postgres, ABadUriIsNotRepeated) {
  for (const char* uri : {"postgresql://u:hunter2%zz@h/d", "postgresql://u:a@hunter2@h/d",
                          "postgresql://u:hunter2/x@h/d", "postgresql://h?password=a@hunter2",
                          "mysql://u:hunter2@h"}) {
    const absl::Status status = OpenPostgres(uri).status();
    EXPECT_THAT(status, IsInvalid("percent-encode")) << uri;
    EXPECT_THAT(status.ToString(), Not(HasSubstr("hunter2")));
  }
}

class BitmapTable : public testing::TestWithParam<Database> {};
ON_BOTH_DATABASES(BitmapTable);

TEST_P(BitmapTable, IsPurgedInPartsEvenWhenAllCloseTogether) {
  const TestStore place(GetParam());
  const auto store = MakeSqlStore(Must(place.Connect()));
  std::vector<Store::BitmapRow> rows{{{200, 1, 0}, "open"}};
  for (int run = 0; run < 2500; ++run) rows.push_back({{100, 1, run}, "closed"});
  Must(store->Begin(Store::Access::kWrite));
  Must(store->WriteBitmaps(rows));
  Must(store->Commit());
  for (const int left : {1501, 501, 1}) {
    Must(store->Begin(Store::Access::kWrite));
    EXPECT_EQ(Must(store->PurgeBitmaps(150)), 100);
    Must(store->Commit());
    EXPECT_EQ(place.CountRows("marks"), left);
  }
}

}  // namespace
}  // namespace banditd
