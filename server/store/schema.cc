#include "server/store/schema.h"

#include <spdlog/spdlog.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "server/base/status_macros.h"
#include "server/engine/definition/records.pb.h"
#include "server/store/tables.h"

namespace banditd {
namespace {

// The tables of format 1, which 0.1.0 released. Every later format must keep the columns of
// banditd_head, since that is how an older server finds that the store has become newer.
constexpr absl::string_view kCreateFormat1 = R"sql(
  CREATE TABLE banditd_head (
    version BIGINT NOT NULL, closed_before BIGINT NOT NULL, keys BYTEA NOT NULL);
  INSERT INTO banditd_head VALUES (0, 0, '');
  CREATE TABLE banditd_log (position {integer_key}, stamp BIGINT NOT NULL, record BYTEA NOT NULL);
  INSERT INTO banditd_log VALUES (0, 0, '');
  CREATE TABLE banditd_definitions (uid {integer_key}, definition BYTEA NOT NULL);
  CREATE TABLE banditd_checkpoints (
    uid {integer_key}, position BIGINT NOT NULL, statistics BYTEA NOT NULL);
  CREATE TABLE banditd_hours (
    uid BIGINT, hour BIGINT, totals BYTEA NOT NULL, PRIMARY KEY (uid, hour));
  CREATE TABLE banditd_marks (
    closes BIGINT, process BIGINT, run BIGINT, marks BYTEA NOT NULL,
    PRIMARY KEY (closes, process, run));
  CREATE TABLE banditd_audit (
    sequence {integer_key}, experiment BYTEA NOT NULL, change BYTEA NOT NULL);
  CREATE INDEX banditd_audit_by_experiment ON banditd_audit (experiment, sequence)
)sql";

// Format 2 gives each row a checksum, which tables.h describes, and each experiment a checkpoint,
// so that the loss of one shows. Its servers also issue decision ids of version 2, which a server
// of 0.1.0 would refuse for good.
constexpr absl::string_view kUpgradeToFormat2 = R"sql(
  ALTER TABLE banditd_head ADD COLUMN checksum BIGINT;
  ALTER TABLE banditd_log ADD COLUMN checksum BIGINT;
  ALTER TABLE banditd_definitions ADD COLUMN checksum BIGINT;
  ALTER TABLE banditd_definitions ADD COLUMN name BYTEA;
  ALTER TABLE banditd_checkpoints ADD COLUMN checksum BIGINT;
  ALTER TABLE banditd_hours ADD COLUMN checksum BIGINT;
  ALTER TABLE banditd_marks ADD COLUMN checksum BIGINT;
  ALTER TABLE banditd_audit ADD COLUMN checksum BIGINT;
  INSERT INTO banditd_checkpoints (uid, position, statistics)
    SELECT uid, 0, '' FROM banditd_definitions LEFT JOIN banditd_checkpoints USING (uid)
    WHERE position IS NULL
)sql";

// Script i takes a store from version i to i + 1. A released script never changes.
constexpr std::array kMigrations{kCreateFormat1, kUpgradeToFormat2};

// Fills in the new columns of the tables that a starting server reads whole.
absl::Status FillInFormat2(Connection& connection) {
  struct NewValues {
    int64_t key;
    int64_t checksum;
    std::string name;
  };
  for (const Table& table : kTables) {
    if (!table.all_checked) continue;
    const bool has_names = table.name == kDefinitionsTable.name;
    std::vector<NewValues> rows;
    RETURN_IF_ERROR(ForEachRow(connection, table, 1, [&](Connection::Values row) {
      rows.push_back({std::get<int64_t>(row[0]), Checksum(table.Covered(row))});
      stored::Definition definition;
      if (has_names && definition.ParseFromString(std::string(std::get<absl::string_view>(row[1]))))
        rows.back().name = definition.experiment().name();
      return absl::OkStatus();
    }));
    const std::string update =
        absl::StrCat("UPDATE ", table.name, " SET checksum = $1 WHERE ", table.key, " = $2");
    for (const auto& [key, checksum, name] : rows) {
      RETURN_IF_ERROR(connection.Execute(update, {checksum, key}));
      if (!has_names) continue;
      RETURN_IF_ERROR(connection.Execute("UPDATE banditd_definitions SET name = $1 WHERE uid = $2",
                                         {name, key}));
    }
  }
  return absl::OkStatus();
}

// Compressing ledgers would take PostgreSQL longer than all the rest of a commit.
absl::Status TurnOffCompression(Connection& connection) {
  if (!connection.dialect().compresses) return absl::OkStatus();
  RETURN_IF_ERROR(connection.Execute("ALTER TABLE banditd_log ALTER record SET STORAGE EXTERNAL"));
  return connection.Execute("ALTER TABLE banditd_marks ALTER marks SET STORAGE EXTERNAL");
}

}  // namespace

int64_t SchemaVersion() { return kMigrations.size(); }

absl::Status CheckVersion(int64_t version) {
  if (version >= 0 && version <= SchemaVersion()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("the store has format version ", version, " and this banditd uses version ",
                   SchemaVersion(), "; use a banditd at least as new as the one that wrote it"));
}

absl::Status CheckHeadRows(int64_t rows) {
  if (rows == 1) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(
      "banditd_head has ", rows,
      " rows in place of one; restore a backup, in place of all that the store holds"));
}

absl::StatusOr<int64_t> ReadVersion(Connection& connection) {
  ASSIGN_OR_RETURN(const int64_t heads, connection.QueryInteger(connection.dialect().count_heads));
  if (heads == 0) return 0;
  ASSIGN_OR_RETURN(const int64_t rows,
                   connection.QueryInteger("SELECT COUNT(*) FROM banditd_head"));
  RETURN_IF_ERROR(CheckHeadRows(rows));
  return connection.QueryInteger("SELECT version FROM banditd_head");
}

absl::Status ApplyMigrations(Connection& connection, int64_t from, int64_t to) {
  for (const absl::string_view migration : std::span(kMigrations).subspan(from, to - from)) {
    const std::string script =
        absl::StrReplaceAll(migration, {{"{integer_key}", connection.dialect().integer_key}});
    for (const absl::string_view statement : absl::StrSplit(script, ';', absl::SkipWhitespace()))
      RETURN_IF_ERROR(connection.Execute(statement));
  }
  if (from < 2 && to >= 2) {
    RETURN_IF_ERROR(TurnOffCompression(connection));
    RETURN_IF_ERROR(FillInFormat2(connection));
  }
  return connection.Execute("UPDATE banditd_head SET version = $1", {to});
}

absl::Status Migrate(Connection& connection) {
  ASSIGN_OR_RETURN(const int64_t version, ReadVersion(connection));
  RETURN_IF_ERROR(CheckVersion(version));
  if (version == SchemaVersion()) return absl::OkStatus();
  if (version > 0)
    spdlog::info("upgrading the store from format {} to {}", version, SchemaVersion());
  return ApplyMigrations(connection, version, SchemaVersion());
}

absl::StatusOr<int64_t> BeginReadingStore(Connection& connection) {
  RETURN_IF_ERROR(connection.Begin(Store::Access::kRead));
  ASSIGN_OR_RETURN(const int64_t version, ReadVersion(connection));
  if (version == 0) return absl::NotFoundError("the source holds no banditd store");
  RETURN_IF_ERROR(CheckVersion(version));
  return version;
}

}  // namespace banditd
