#pragma once

#include <memory>

#include "server/store/connection.h"
#include "server/store/postgres.h"
#include "server/store/sqlite.h"
#include "tests/support/postgres_server.h"

namespace banditd {

enum class Database { kSqlite, kPostgres };

inline std::string DatabaseName(const testing::TestParamInfo<Database>& info) {
  return info.param == Database::kSqlite ? "Sqlite" : "Postgres";
}

#define ON_BOTH_DATABASES(suite)                                                             \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(Database::kSqlite, Database::kPostgres), \
                           DatabaseName)

// An empty place for a store.
class TestStore {
 public:
  explicit TestStore(Database database) {
    if (database == Database::kPostgres)
      uri_ = PostgresServer::Shared().Uri(PostgresServer::Shared().NewDatabase());
  }

  absl::StatusOr<std::unique_ptr<Connection>> Connect() const {
    return uri_.empty() ? OpenSqlite(folder_ / "data") : OpenPostgres(uri_);
  }

  // Works beside a running server.
  int64_t CountRows(const std::string& table) const {
    const auto db = Must(uri_.empty() ? OpenSqlite(place(), {.own = false}) : OpenPostgres(uri_));
    Must(db->Begin(Store::Access::kRead));
    return Must(db->QueryInteger("SELECT COUNT(*) FROM banditd_" + table));
  }

  // The folder or the URI.
  std::string place() const { return uri_.empty() ? folder_ / "data" : uri_; }
  // What tells banditd to use it.
  Words flags() const { return {uri_.empty() ? "--data" : "--store", place()}; }

 private:
  TempDir folder_;
  std::string uri_;
};

}  // namespace banditd
