// Flips a bit in each kind of stored row.

#include <string>

#include "absl/strings/str_cat.h"
#include "tests/support/reports.h"
#include "tests/support/server.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

using ::testing::AllOf;

// This selects the rows of "e".
constexpr const char* kOfE = "uid IN (SELECT uid FROM banditd_definitions WHERE LENGTH(name) = 1)";

// The store holds "e" and "other", each with a checkpoint, an hour, and a rewarded decision.
class FlippedBit : public testing::TestWithParam<Database> {
 protected:
  FlippedBit() {
    // The servers below tell the real time, so this one starts a little before it.
    TestEngine engine(store, SystemTime() - 2 * kHour);
    engine.Create("{name: e, arms: [A, B], reward: {window: 1d}}");
    engine.Create("{name: other, arms: [A, B], reward: {window: 2d}}");
    id = engine.Choose().decision_id();
    other_id =
        engine.ChooseMany(1, Yaml<v1::ChooseArmRequest>("experiment: other"))[0].decision_id();
    Must(engine.Reward(id));
    Must(engine.Reward(other_id));
    engine.now += kHour;
    EXPECT_TRUE(Eventually([&] { return engine.IsAsleep() && store.CountRows("marks") == 2; }));
  }

  // Flips one bit of a column, in the first row that `where` selects.
  void Flip(const std::string& table, const std::string& column, const std::string& where) {
    const auto db = Must(store.Connect());
    Must(db->Begin(Store::Access::kWrite));
    std::string bytes;
    Must(db->Query(
        absl::StrCat("SELECT ", column, " FROM banditd_", table, " WHERE ", where, " LIMIT 1"), {},
        [&](const Connection::Row& row) {
          bytes = std::string(row.Bytes(0));
          return absl::OkStatus();
        }));
    std::string flipped = bytes;
    flipped.at(flipped.size() - 1) ^= 1;
    Must(db->Execute(absl::StrCat("UPDATE banditd_", table, " SET ", column, " = $1 WHERE ", column,
                                  " = $2 AND ", where),
                     {flipped, bytes}));
    Must(db->Commit());
  }

  void Execute(const std::string& sql) const {
    const auto db = Must(store.Connect());
    Must(db->Begin(Store::Access::kWrite));
    Must(db->Execute(sql));
    Must(db->Commit());
  }

  Finished Check() const { return RunCommand(Words{BANDITD, "check"} + store.flags()); }

  void ExpectFault(const std::string& words) const {
    const Finished check = Check();
    EXPECT_EQ(check.code, 1);
    EXPECT_THAT(check.out, AllOf(HasSubstr(words), HasSubstr("Faults: 1.")));
  }

  void ExpectOtherToWork(const PlainClient& client) const {
    EXPECT_EQ(Must(client.Reward(other_id)), v1::DUPLICATE);
    EXPECT_EQ(Must(client.Reward(Must(client.Choose("other")).decision_id())), v1::APPLIED);
    EXPECT_EQ(TotalOf(Must(client.Report("other"))).rewards, 2);
  }

  void ExpectToBeSetAside(const std::string& part) const {
    ExpectFault("experiment \"e\": its " + part);
    Server server(store.flags());
    const PlainClient client({server.address()});
    const auto is_set_aside = FailsWith(absl::StatusCode::kDataLoss, "\"e\" is set aside");
    EXPECT_THAT(server.process().err(), HasSubstr("\"e\" is set aside"));
    EXPECT_THAT(client.Choose(), is_set_aside);
    EXPECT_THAT(client.Reward(id), is_set_aside);
    EXPECT_THAT(client.Report(), is_set_aside);
    EXPECT_THAT(server.Ctl({"list"}).out, AllOf(HasSubstr("DAMAGED"), HasSubstr("other")));
    ExpectOtherToWork(client);

    EXPECT_EQ(server.Ctl({"delete", "e", "--yes"}).code, 0);
    client.Create("{name: e, arms: [A]}");
    EXPECT_TRUE(client.Choose().ok());
    EXPECT_EQ(Check().code, 0);
  }

  void ExpectNoStart(const std::string& words) const {
    const Finished start = RunCommand(Words{BANDITD, "--listen", "127.0.0.1:0"} + store.flags());
    EXPECT_EQ(start.code, 1);
    EXPECT_THAT(start.err, HasSubstr(words));
  }

  const TestStore store{GetParam()};
  std::string id;
  std::string other_id;
};
ON_BOTH_DATABASES(FlippedBit);

TEST_P(FlippedBit, ALimitedTokenLearnsNothingOfAnothersDamage) {
  Flip("checkpoints", "statistics", kOfE);
  const TempDir folder;
  const Server server(store.flags() +
                      Words{"--tokens", folder.Write("tokens",
                                                     "selector owner owner-0123456789 e\n"
                                                     "selector rival rival-0123456789 other\n")});
  EXPECT_THAT(PlainClient({server.address(), "owner-0123456789"}).Reward(id),
              FailsWith(absl::StatusCode::kDataLoss, "\"e\" is set aside"));
  EXPECT_THAT(PlainClient({server.address(), "rival-0123456789"}).Reward(id),
              FailsWith(absl::StatusCode::kPermissionDenied, "limited to the experiments other"));
}

TEST_P(FlippedBit, InADefinitionSetsItsExperimentAside) {
  EXPECT_THAT(Check().out, AllOf(HasSubstr("Faults: 0."), Not(HasSubstr("no checksum"))));
  Flip("definitions", "definition", kOfE);
  ExpectToBeSetAside("definition");
}

TEST_P(FlippedBit, InACheckpointSetsItsExperimentAside) {
  Flip("checkpoints", "statistics", kOfE);
  ExpectToBeSetAside("statistics");
}

TEST_P(FlippedBit, InABitmapRefusesItsRewardsAndCountsNoneTwice) {
  Flip("marks", "marks", "closes = (SELECT MIN(closes) FROM banditd_marks)");
  ExpectFault("dedup bitmap");
  {
    TestEngine engine(store, SystemTime());
    EXPECT_THAT(engine.Reward(id), FailsWith(absl::StatusCode::kDataLoss, "damaged"));
    engine.now += kHour;  // The cached bitmap is flushed, with the checkpoints.
    Must(engine.Reward(engine.Choose().decision_id()));
    engine.now += kHour;
    EXPECT_TRUE(Eventually([&] { return store.CountRows("marks") == 3; }));
  }
  const Server server(store.flags());
  const PlainClient client({server.address()});
  EXPECT_THAT(client.Reward(id), FailsWith(absl::StatusCode::kDataLoss, "damaged"));
  ExpectOtherToWork(client);
}

TEST_P(FlippedBit, InAnHourOrAChangeSpoilsOnlyThat) {
  Flip("hours", "totals", kOfE);
  ExpectFault("its totals for the hour");
  Flip("audit", "change", "sequence = 1");
  const Server server(store.flags());
  EXPECT_THAT(server.Ctl({"report", "e", "--from", "2020-01-01"}).err, HasSubstr("are damaged"));
  EXPECT_THAT(server.Ctl({"changes"}).out, AllOf(HasSubstr("is damaged"), HasSubstr("other")));
  EXPECT_EQ(TotalOf(Must(PlainClient({server.address()}).Report())).rewards, 1);
}

TEST_P(FlippedBit, InTheLogStopsTheStart) {
  Flip("log", "record", "position = (SELECT MAX(position) FROM banditd_log)");
  ExpectFault("the commit log's record");
  ExpectNoStart("damaged log record");
}

TEST_P(FlippedBit, InTheKeysStopsTheStart) {
  Flip("head", "keys", "version > 0");
  ExpectFault("keys of decision ids");
  ExpectNoStart("keys are damaged");
}

TEST_P(FlippedBit, OrALostRowNeverResetsAnExperiment) {
  Execute(absl::StrCat("DELETE FROM banditd_checkpoints WHERE ", kOfE));
  ExpectToBeSetAside("statistics are missing");
}

TEST_P(FlippedBit, InABitmapsKeyIsFoundByCheckWhichGivesTheCure) {
  Execute(
      "UPDATE banditd_marks SET run = run + 1 WHERE closes = (SELECT MIN(closes) FROM "
      "banditd_marks)");
  ExpectFault("under the wrong key");
  const std::string out = Check().out;
  const size_t cure = out.find("set closes");
  Execute("UPDATE banditd_marks " + out.substr(cure, out.find('\n') - cure));
  EXPECT_EQ(Check().code, 0);
}

TEST_P(FlippedBit, OrALostLogStopsTheStart) {
  Execute("DELETE FROM banditd_log");
  ExpectFault("the commit log is empty");
  ExpectNoStart("lacks some records");
}

}  // namespace
}  // namespace banditd
