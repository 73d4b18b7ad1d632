#include "server/store/postgres.h"

#include <csignal>
#include <future>

#include "absl/strings/str_cat.h"
#include "tests/faults/traffic.h"
#include "tests/support/postgres_server.h"

namespace banditd {
namespace {

// Sends a reward until it has an outcome.
v1::Outcome RewardAtLast(const PlainClient& client, const std::string& id) {
  absl::StatusOr<v1::Outcome> outcome;
  Eventually([&] { return (outcome = client.Reward(id)).ok(); });
  return Must(outcome);
}

class PostgresFaults : public testing::Test {
 protected:
  std::string UriOf(const std::string& role) const {
    return absl::StrCat("postgresql://", role, "@127.0.0.1:", postgres.port(), "/postgres");
  }
  // Returns the URI of a role that is no superuser.
  std::string AddRole() const {
    postgres.Sql("CREATE ROLE plain LOGIN; GRANT ALL ON SCHEMA public TO plain");
    return UriOf("plain");
  }

  PostgresServer postgres;
};

TEST_F(PostgresFaults, AWriterThatStallsInAPipelineIsEndedByTheOthers) {
  const std::string uri = AddRole();
  const Server server({"--store", uri});
  const PlainClient client({server.address()});
  client.Create("{name: e, arms: [A]}");

  // libpq sends a long statement at once, with no message to end the pipeline.
  const auto stalled = Must(OpenPostgres(uri));
  Must(stalled->Begin(Store::Access::kWrite));
  Must(stalled->QueryInteger("SELECT 1::BIGINT"));
  const std::string bytes(100'000, 'x');
  Must(stalled->Execute("SELECT length($1)", {absl::string_view(bytes)}));

  EXPECT_EQ(RewardAtLast(client, Must(client.Choose()).decision_id()), v1::APPLIED);
  EXPECT_TRUE(Eventually([&] {
    return postgres.Sql("SELECT COUNT(*) FROM pg_stat_activity WHERE usename = 'plain'") == "1";
  }));
}

TEST_F(PostgresFaults, NoOutcomeIsGivenUntilTheStandbyHasTheCommit) {
  const PostgresServer standby(&postgres);
  const Server server({"--store", UriOf("test")});
  const PlainClient client({server.address()});
  client.Create("{name: e, arms: [A]}");
  const std::string id = Must(client.Choose()).decision_id();
  Traffic::AwaitCrashBound(server.address());
  postgres.Sql("ALTER SYSTEM SET synchronous_commit = off");
  postgres.Sql("SELECT pg_reload_conf()");

  standby.SignalAll(SIGSTOP);
  auto outcome = std::async(std::launch::async, [&] { return RewardAtLast(client, id); });
  const auto is_answered = [&] {
    return outcome.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  };
  std::string backend = "0";
  const auto another_backend_waits = [&] {
    const std::string query =
        "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND pid <> " + backend;
    return Eventually([&] { return !(backend = postgres.Sql(query)).empty() || is_answered(); }) &&
           !is_answered();
  };
  // After each of these the commit can be seen, and the retry finds it.
  for (const char* interrupt : {"pg_cancel_backend", "pg_terminate_backend"}) {
    ASSERT_TRUE(another_backend_waits()) << interrupt;
    postgres.Sql(absl::StrCat("SELECT ", interrupt, "(", backend, ")"));
  }
  EXPECT_TRUE(another_backend_waits());
  standby.SignalAll(SIGCONT);
  EXPECT_EQ(outcome.get(), v1::DUPLICATE);
}

TEST_F(PostgresFaults, EachCauseIsLoggedAndNamedToOperators) {
  postgres.Kill();
  Server server({"--store", UriOf("plain")});
  const auto is_named = [&](const Words& command, const std::string& cause) {
    return Eventually([&] { return server.Ctl(command).err.find(cause) != std::string::npos; }) &&
           server.process().err().find(cause) != std::string::npos;
  };
  EXPECT_TRUE(is_named({"list"}, "Connection refused"));
  postgres.Start();
  EXPECT_TRUE(is_named({"list"}, "role \"plain\" does not exist"));
  AddRole();
  ASSERT_TRUE(Eventually([&] { return server.Ctl({"create", "e", "--arms", "A"}).code == 0; }));

  postgres.Sql("REVOKE EXECUTE ON FUNCTION pg_advisory_xact_lock(BIGINT) FROM PUBLIC");
  EXPECT_TRUE(is_named({"pause", "e"}, "permission denied"));
}

// Each call is held up by a lock on its table, so that its backend's other locks can be seen.
TEST_F(PostgresFaults, TotalsAndChangesTakeNoWriteLock) {
  const Server server({"--store", UriOf("test")});
  PlainClient({server.address()}).Create("{name: e, arms: [A]}");
  const auto holder = Must(OpenPostgres(UriOf("test")));
  for (const Words& command : {Words{"changes"}, Words{"report", "e", "--from", "2020-01-01"}}) {
    Must(holder->Begin(Store::Access::kRead));
    Must(holder->Execute("LOCK TABLE banditd_audit, banditd_hours"));
    Must(holder->QueryInteger("SELECT 1::BIGINT"));
    Process call(Words{BANDITCTL, "--server", server.address()} + command);
    std::string locks;
    ASSERT_TRUE(Eventually([&] {
      locks = postgres.Sql(
          "SELECT locktype FROM pg_locks WHERE pid IN (SELECT pid FROM pg_locks WHERE NOT "
          "granted)");
      return !locks.empty();
    }));
    EXPECT_THAT(locks, Not(HasSubstr("advisory"))) << command[0];
    holder->Rollback();
    EXPECT_EQ(call.Wait(), 0) << call.err();
  }
}

}  // namespace
}  // namespace banditd
