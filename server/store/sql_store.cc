#include "server/store/sql_store.h"

#include <algorithm>

#include "server/engine/status_macros.h"
#include "server/store/schema.h"

namespace banditd {
namespace {

using Row = Connection::Row;
using Values = std::vector<Connection::Value>;

constexpr int64_t kMostPurgedAtOnce = 10'000;
constexpr int64_t kMostAuditEntries = 1'000'000;

int64_t Signed(uint64_t uid) { return static_cast<int64_t>(uid); }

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
    Head head;
    // The version is checked each time, since a newer replica may have migrated the store.
    RETURN_IF_ERROR(db_->Query("SELECT version, closed_before, keys FROM banditd_head", {},
                               [&](const Row& row) {
                                 head = {row.Integer(1), std::string(row.Bytes(2))};
                                 return CheckVersion(row.Integer(0));
                               }));
    return head;
  }

  absl::Status Commit() override { return db_->Commit(); }
  void Rollback() override { db_->Rollback(); }

  absl::Status WriteHead(const Head& head) override {
    return db_->Execute("UPDATE banditd_head SET closed_before = $1, keys = $2",
                        {head.closed_before, head.keys});
  }

  absl::Status ReadLog(int64_t from,
                       absl::FunctionRef<absl::Status(const LogEntry&)> visit) override {
    return db_->Query(
        "SELECT position, stamp, CASE WHEN position > $1 THEN record END FROM banditd_log "
        "WHERE position >= $1 ORDER BY position",
        {from},
        [&](const Row& row) { return visit({row.Integer(0), row.Integer(1), row.Bytes(2)}); });
  }

  absl::Status Append(const LogEntry& entry) override {
    return db_->Execute("INSERT INTO banditd_log VALUES ($1, $2, $3)",
                        {entry.position, entry.stamp, entry.record});
  }

  absl::Status TruncateLog(int64_t before) override {
    return db_->Execute("DELETE FROM banditd_log WHERE position < $1", {before});
  }

  absl::Status ReadExperiments(
      absl::FunctionRef<absl::Status(const StoredExperiment&)> visit) override {
    return db_->Query(
        "SELECT uid, definition, position, statistics "
        "FROM banditd_definitions LEFT JOIN banditd_checkpoints USING (uid)",
        {}, [&](const Row& row) {
          return visit(
              {static_cast<uint64_t>(row.Integer(0)), row.Bytes(1), row.Integer(2), row.Bytes(3)});
        });
  }

  absl::Status WriteDefinition(uint64_t uid, absl::string_view definition) override {
    return db_->Execute(
        "INSERT INTO banditd_definitions VALUES ($1, $2) "
        "ON CONFLICT (uid) DO UPDATE SET definition = excluded.definition",
        {Signed(uid), definition});
  }

  absl::Status WriteCheckpoints(std::span<const StoredExperiment> checkpoints) override {
    Values values;
    for (const StoredExperiment& row : checkpoints) {
      values.insert(values.end(), {Signed(row.uid), row.position, row.statistics});
    }
    return db_->ExecuteEach(
        "INSERT INTO banditd_checkpoints VALUES ($1, $2, $3) ON CONFLICT (uid) "
        "DO UPDATE SET position = excluded.position, statistics = excluded.statistics",
        values, 3);
  }

  absl::Status EraseExperiment(uint64_t uid) override {
    RETURN_IF_ERROR(db_->Execute("DELETE FROM banditd_definitions WHERE uid = $1", {Signed(uid)}));
    RETURN_IF_ERROR(db_->Execute("DELETE FROM banditd_hours WHERE uid = $1", {Signed(uid)}));
    return db_->Execute("DELETE FROM banditd_checkpoints WHERE uid = $1", {Signed(uid)});
  }

  absl::Status ReadHours(uint64_t uid, int64_t first, int64_t end, int most,
                         absl::FunctionRef<absl::Status(absl::string_view)> visit) override {
    return db_->Query(
        "SELECT totals FROM banditd_hours WHERE uid = $1 AND hour >= $2 AND hour < $3 ORDER BY "
        "hour LIMIT $4",
        {Signed(uid), first, end, int64_t{most}},
        [&](const Row& row) { return visit(row.Bytes(0)); });
  }

  absl::Status WriteHour(uint64_t uid, int64_t hour, absl::string_view totals) override {
    return db_->Execute(
        "INSERT INTO banditd_hours VALUES ($1, $2, $3) ON CONFLICT (uid, hour) DO UPDATE SET "
        "totals = excluded.totals",
        {Signed(uid), hour, totals});
  }

  absl::Status EraseHours(uint64_t uid, int64_t hour) override {
    return db_->Execute(
        "DELETE FROM banditd_hours WHERE uid = $1 AND hour IN (SELECT hour FROM banditd_hours "
        "WHERE uid = $1 AND hour < $2 ORDER BY hour LIMIT 2)",
        {Signed(uid), hour});
  }

  absl::Status ReadMarks(std::span<Marks> marks) override {
    Values values;
    for (const auto& [key, bits] : marks)
      values.insert(values.end(), {key.closes, key.process, key.run});
    return db_->QueryEach(
        "SELECT closes, process, run, bits FROM banditd_marks "
        "WHERE closes = $1 AND process = $2 AND run = $3",
        values, 3, [&](const Row& row) {
          const Marks::Key key{row.Integer(0), row.Integer(1), row.Integer(2)};
          auto& bits = std::ranges::lower_bound(marks, key, {}, &Marks::key)->bits;
          row.Bytes(3).copy(reinterpret_cast<char*>(bits.data()), bits.size());
          return absl::OkStatus();
        });
  }

  absl::Status WriteMarks(std::span<const Marks> marks) override {
    Values values;
    for (const auto& [key, bits] : marks) {
      absl::string_view bytes(reinterpret_cast<const char*>(bits.data()), bits.size());
      bytes = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
      values.insert(values.end(), {key.closes, key.process, key.run, bytes});
    }
    return db_->ExecuteEach(
        "INSERT INTO banditd_marks VALUES ($1, $2, $3, $4) "
        "ON CONFLICT (closes, process, run) DO UPDATE SET bits = excluded.bits",
        values, 4);
  }

  absl::StatusOr<Millis> PurgeMarks(Millis time) override {
    ASSIGN_OR_RETURN(const Millis latest,
                     db_->QueryInteger("SELECT MAX(closes) FROM (SELECT closes FROM banditd_marks "
                                       "WHERE closes < $1 ORDER BY closes LIMIT $2) AS oldest",
                                       {time, kMostPurgedAtOnce}));
    if (latest != 0) {
      RETURN_IF_ERROR(db_->Execute("DELETE FROM banditd_marks WHERE closes <= $1", {latest}));
    }
    return latest;
  }

  absl::Status AppendAudit(const AuditEntry& entry) override {
    ASSIGN_OR_RETURN(const int64_t last,
                     db_->QueryInteger("SELECT MAX(sequence) FROM banditd_audit"));
    RETURN_IF_ERROR(db_->Execute("INSERT INTO banditd_audit VALUES ($1, $2, $3)",
                                 {last + 1, entry.experiment, entry.change}));
    return db_->Execute("DELETE FROM banditd_audit WHERE sequence <= $1",
                        {last + 1 - kMostAuditEntries});
  }

  absl::Status ReadAudit(absl::string_view experiment, int64_t before, int most,
                         absl::FunctionRef<absl::Status(const AuditEntry&)> visit) override {
    const auto visit_row = [&](const Row& row) {
      return visit({row.Integer(0), row.Bytes(1), row.Bytes(2)});
    };
    if (experiment.empty()) {
      return db_->Query(
          "SELECT * FROM banditd_audit WHERE sequence < $1 ORDER BY sequence DESC LIMIT $2",
          {before, int64_t{most}}, visit_row);
    }
    return db_->Query(
        "SELECT * FROM banditd_audit WHERE experiment = $1 AND sequence < $2 "
        "ORDER BY sequence DESC LIMIT $3",
        {experiment, before, int64_t{most}}, visit_row);
  }

 private:
  const std::unique_ptr<Connection> db_;
  bool migrated_ = false;
};

}  // namespace

std::unique_ptr<Store> MakeSqlStore(std::unique_ptr<Connection> connection) {
  return std::make_unique<SqlStore>(std::move(connection));
}

}  // namespace banditd
