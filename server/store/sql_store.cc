#include "server/store/sql_store.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"
#include "server/store/rows_statement.h"
#include "server/store/schema.h"
#include "server/store/tables.h"

namespace banditd {
namespace {

using Row = Connection::Row;
using Values = std::vector<Connection::Value>;

// Deleting this many rows takes a small part of a tick. The rest wait for the next.
constexpr int64_t kMaxPurgedAtOnce = 1000;
// docs/security.md promises this many.
constexpr int64_t kMaxAuditEntries = 1'000'000;

int64_t Signed(uint64_t uid) { return static_cast<int64_t>(uid); }

// Appends a row's values to `rows`, and then their checksum.
void AppendRow(Connection::Values row, Values& rows) {
  rows.insert(rows.end(), row.begin(), row.end());
  rows.emplace_back(Checksum(row));
}

Values WithChecksum(Connection::Values row) {
  Values values;
  AppendRow(row, values);
  return values;
}

class SqlStore final : public Store {
 public:
  explicit SqlStore(std::unique_ptr<Connection> connection) : db_(std::move(connection)) {}

  absl::StatusOr<Head> Begin(Access access) override {
    if (!migrated_) {
      RETURN_IF_ERROR(db_->Begin(Access::kWrite));
      RETURN_IF_ERROR(Migrate(*db_));
      RETURN_IF_ERROR(db_->Commit());
      migrated_ = true;
    }
    RETURN_IF_ERROR(db_->Begin(access));
    // The version is read each time, since a newer replica may have migrated the store.
    Head head;
    int64_t version = 0;
    int rows = 0;
    bool intact = false;
    RETURN_IF_ERROR(db_->Query(read_head_, {}, [&](const Row& row) {
      ++rows;
      version = row.Integer(1);
      head = {row.Integer(2), std::string(row.Bytes(3))};
      if (row.Integer(0) != 0) head.database_time = row.Integer(0);
      if (version == SchemaVersion())
        intact = kHeadTable.Matches(row.Integer(4), {head.closed_before, head.keys});
      return CheckVersion(version);
    }));
    RETURN_IF_ERROR(CheckHeadRows(rows));
    if (version != SchemaVersion()) {
      migrated_ = false;
      return absl::UnavailableError(
          "the store was restored from an older format, and will be upgraded again");
    }
    if (intact) return head;
    return absl::DataLossError("the store's keys are damaged; restore a backup");
  }

  absl::Status Commit() override { return db_->Commit(); }
  void Rollback() override { db_->Rollback(); }

  absl::Status WriteHead(const Head& head) override {
    return db_->Execute("UPDATE banditd_head SET closed_before = $1, keys = $2, checksum = $3",
                        WithChecksum({head.closed_before, head.keys}));
  }

  absl::Status ReadLog(int64_t from,
                       absl::FunctionRef<absl::Status(const LogEntry&)> visit) override {
    return db_->Query(
        "SELECT position, stamp, CASE WHEN position > $1 THEN record END, checksum "
        "FROM banditd_log WHERE position >= $1 ORDER BY position",
        {from}, [&](const Row& row) {
          const LogEntry entry{row.Integer(0), row.Integer(1), row.Bytes(2)};
          if (entry.position == from ||
              kLogTable.Matches(row.Integer(3), {entry.position, entry.stamp, entry.record}))
            return visit(entry);
          return absl::DataLossError(
              absl::StrCat("the store holds a damaged log record, at position ", entry.position,
                           "; restore a backup"));
        });
  }

  absl::Status Append(const LogEntry& entry) override {
    return db_->Execute("INSERT INTO banditd_log VALUES ($1, $2, $3, $4)",
                        WithChecksum({entry.position, entry.stamp, entry.record}));
  }

  absl::Status TruncateLog(int64_t before) override {
    return db_->Execute("DELETE FROM banditd_log WHERE position < $1", {before});
  }

  absl::Status ReadExperiments(
      absl::FunctionRef<absl::Status(const StoredExperiment&)> visit) override {
    return db_->Query(
        "SELECT uid, definition, position, statistics, name, banditd_definitions.checksum, "
        "banditd_checkpoints.checksum "
        "FROM banditd_definitions LEFT JOIN banditd_checkpoints USING (uid)",
        {}, [&](const Row& row) {
          const int64_t uid = row.Integer(0);
          return visit(
              {static_cast<uint64_t>(uid), row.Bytes(1), row.Integer(2), row.Bytes(3), row.Bytes(4),
               !kDefinitionsTable.Matches(row.Integer(5), {uid, row.Bytes(1)}),
               !kCheckpointsTable.Matches(row.Integer(6), {uid, row.Integer(2), row.Bytes(3)})});
        });
  }

  absl::Status WriteDefinition(uint64_t uid, absl::string_view name,
                               absl::string_view definition) override {
    return db_->Execute(
        "INSERT INTO banditd_definitions VALUES ($1, $2, $3, $4) ON CONFLICT (uid) "
        "DO UPDATE SET definition = excluded.definition, checksum = excluded.checksum",
        {Signed(uid), definition, Checksum({Signed(uid), definition}), name});
  }

  absl::Status WriteCheckpoints(std::span<const StoredExperiment> checkpoints) override {
    Values values;
    for (const StoredExperiment& row : checkpoints)
      AppendRow({Signed(row.uid), row.position, row.statistics}, values);
    static const RowsStatement upsert(
        "INSERT INTO banditd_checkpoints VALUES {rows} ON CONFLICT (uid) DO UPDATE SET "
        "position = excluded.position, statistics = excluded.statistics, "
        "checksum = excluded.checksum",
        4);
    return upsert.Execute(*db_, values);
  }

  absl::Status EraseExperiment(uint64_t uid) override {
    RETURN_IF_ERROR(db_->Execute("DELETE FROM banditd_definitions WHERE uid = $1", {Signed(uid)}));
    RETURN_IF_ERROR(db_->Execute("DELETE FROM banditd_hours WHERE uid = $1", {Signed(uid)}));
    return db_->Execute("DELETE FROM banditd_checkpoints WHERE uid = $1", {Signed(uid)});
  }

  absl::Status ReadHours(uint64_t uid, int64_t first, int64_t end, int limit,
                         absl::FunctionRef<absl::Status(const HourRow&)> visit) override {
    return db_->Query(
        "SELECT hour, totals, checksum FROM banditd_hours "
        "WHERE uid = $1 AND hour >= $2 AND hour < $3 ORDER BY hour LIMIT $4",
        {Signed(uid), first, end, int64_t{limit}}, [&](const Row& row) {
          return visit(
              {row.Integer(0), row.Bytes(1),
               !kHoursTable.Matches(row.Integer(2), {Signed(uid), row.Integer(0), row.Bytes(1)})});
        });
  }

  absl::Status WriteHour(uint64_t uid, int64_t hour, absl::string_view totals) override {
    return db_->Execute(
        "INSERT INTO banditd_hours VALUES ($1, $2, $3, $4) ON CONFLICT (uid, hour) "
        "DO UPDATE SET totals = excluded.totals, checksum = excluded.checksum",
        WithChecksum({Signed(uid), hour, totals}));
  }

  absl::Status EraseHours(uint64_t uid, int64_t hour) override {
    return db_->Execute(
        "DELETE FROM banditd_hours WHERE uid = $1 AND hour IN (SELECT hour FROM banditd_hours "
        "WHERE uid = $1 AND hour < $2 ORDER BY hour LIMIT 2)",
        {Signed(uid), hour});
  }

  absl::Status ReadBitmaps(std::span<const BitmapKey> keys,
                           absl::FunctionRef<absl::Status(const BitmapRow&)> visit) override {
    // Unlike a join, a subquery leaves the planner no choice but to look each one up.
    constexpr absl::string_view kFromRow =
        " FROM banditd_marks WHERE closes = column1 AND process = column2 AND run = column3)";
    static const RowsStatement select(
        absl::StrCat("SELECT column1, column2, column3, (SELECT marks", kFromRow,
                     ", (SELECT checksum", kFromRow, " FROM (VALUES {rows}) AS wanted"),
        3);
    Values values;
    for (const BitmapKey& key : keys)
      values.insert(values.end(), {key.closes, key.process, key.number});
    return select.Execute(*db_, values, [&](const Row& row) {
      if (row.Bytes(3).empty() && row.Integer(4) == 0) return absl::OkStatus();
      const BitmapKey key{row.Integer(0), row.Integer(1), row.Integer(2)};
      return visit({key, row.Bytes(3),
                    !kMarksTable.Matches(row.Integer(4),
                                         {key.closes, key.process, key.number, row.Bytes(3)})});
    });
  }

  absl::Status WriteBitmaps(std::span<const BitmapRow> rows) override {
    static const RowsStatement upsert(
        "INSERT INTO banditd_marks VALUES {rows} ON CONFLICT (closes, process, run) "
        "DO UPDATE SET marks = excluded.marks, checksum = excluded.checksum",
        5);
    Values values;
    for (const BitmapRow& row : rows)
      AppendRow({row.key.closes, row.key.process, row.key.number, row.bitmap}, values);
    return upsert.Execute(*db_, values);
  }

  absl::StatusOr<Millis> PurgeBitmaps(Millis time) override {
    ASSIGN_OR_RETURN(const Millis latest,
                     db_->QueryInteger("SELECT MAX(closes) FROM (SELECT closes FROM banditd_marks "
                                       "WHERE closes < $1 ORDER BY closes LIMIT $2) AS oldest",
                                       {time, kMaxPurgedAtOnce}));
    if (latest != 0) {
      RETURN_IF_ERROR(db_->Execute(
          "DELETE FROM banditd_marks WHERE (closes, process, run) IN (SELECT closes, process, run "
          "FROM banditd_marks WHERE closes <= $1 ORDER BY closes, process, run LIMIT $2)",
          {latest, kMaxPurgedAtOnce}));
    }
    return latest;
  }

  absl::Status AppendAudit(const AuditEntry& entry) override {
    ASSIGN_OR_RETURN(const int64_t last,
                     db_->QueryInteger("SELECT MAX(sequence) FROM banditd_audit"));
    RETURN_IF_ERROR(db_->Execute("INSERT INTO banditd_audit VALUES ($1, $2, $3, $4)",
                                 WithChecksum({last + 1, entry.experiment, entry.change})));
    return db_->Execute("DELETE FROM banditd_audit WHERE sequence <= $1",
                        {last + 1 - kMaxAuditEntries});
  }

  absl::Status ReadAudit(absl::string_view experiment, int64_t before, int limit,
                         absl::FunctionRef<absl::Status(const AuditEntry&)> visit) override {
    const auto visit_row = [&](const Row& row) {
      return visit(
          {row.Integer(0), row.Bytes(1), row.Bytes(2),
           !kAuditTable.Matches(row.Integer(3), {row.Integer(0), row.Bytes(1), row.Bytes(2)})});
    };
    if (experiment.empty()) {
      return db_->Query(
          "SELECT * FROM banditd_audit WHERE sequence < $1 ORDER BY sequence DESC LIMIT $2",
          {before, int64_t{limit}}, visit_row);
    }
    return db_->Query(
        "SELECT * FROM banditd_audit WHERE experiment = $1 AND sequence < $2 "
        "ORDER BY sequence DESC LIMIT $3",
        {experiment, before, int64_t{limit}}, visit_row);
  }

 private:
  const std::unique_ptr<Connection> db_;
  const std::string read_head_ =
      absl::StrCat("SELECT ", db_->dialect().time, ", * FROM banditd_head");
  bool migrated_ = false;
};

}  // namespace

std::unique_ptr<Store> MakeSqlStore(std::unique_ptr<Connection> connection) {
  return std::make_unique<SqlStore>(std::move(connection));
}

}  // namespace banditd
