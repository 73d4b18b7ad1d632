#include "server/store/postgres.h"

#include <endian.h>
#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "absl/container/fixed_array.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"

namespace banditd {
namespace {

// This is a judgement: a shorter timeout notices a dead database sooner, and fails more slow
// commits. It must exceed the 3 s in kConfigureSession.
constexpr int kResponseTimeoutMillis = 5000;
// At most this many statements are sent before their results are read. It is a judgement between
// round trips and the memory that unread results take.
constexpr int kMaxPipelined = 4096;
// These are the type OIDs in PostgreSQL's pg_type catalog.
constexpr Oid kBytea = 17;
constexpr Oid kBigint = 20;

// A replica waits 3 s for a lock, so that its backend does not outlive its own patience. Warnings
// must reach it, as one says that a commit is not on the standby. Every statement looks rows up by
// primary key, and tables grow faster than PostgreSQL updates its planner statistics, so it would
// otherwise choose sequential scans.
constexpr absl::string_view kConfigureSession =
    "SELECT set_config('lock_timeout', '3s', false), "
    "set_config('client_min_messages', 'warning', false), "
    "set_config('enable_seqscan', 'off', false), set_config('jit', 'off', false)";

// Takes the advisory lock that serialises writers; its key is "banditd" in ASCII. A replica that
// freezes while it holds the lock is disconnected after 3 s. APPLIED means on disk, and on the
// synchronous standby if there is one, so each commit waits for both whatever a reload has set.
constexpr absl::string_view kTakeWriteLock =
    "SELECT set_config('idle_in_transaction_session_timeout', '3s', true), "
    "set_config('synchronous_commit', CASE current_setting('synchronous_commit') "
    "WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true), "
    "pg_advisory_xact_lock(27691674476573796)";

// That timeout does not run in the middle of a pipeline or of a result. So this ends the backend
// that holds the write lock, if it has been waiting 3 s for its own replica. A role can see and end
// its own backends.
constexpr absl::string_view kEndStuckWriter =
    "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid) "
    "WHERE locktype = 'advisory' AND granted AND datname = current_database() "
    "AND ((classid::BIGINT << 32) | objid::BIGINT) = 27691674476573796 AND usename = session_user "
    "AND wait_event_type = 'Client' AND state_change < clock_timestamp() - INTERVAL '3s'";

// This is the SQLSTATE of a lock timeout.
constexpr absl::string_view kLockNotAvailable = "55P03";

absl::string_view ErrorField(const PGresult* result, int field) {
  return absl::NullSafeStringView(PQresultErrorField(result, field));
}

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

class PostgresRow final : public Connection::Row {
 public:
  PostgresRow(const PGresult* result, int row) : result_(result), row_(row) {}

  int64_t Integer(int column) const override {
    uint64_t value = 0;
    Bytes(column).copy(reinterpret_cast<char*>(&value), sizeof value);
    return static_cast<int64_t>(be64toh(value));
  }
  absl::string_view Bytes(int column) const override {
    return {PQgetvalue(result_, row_, column),
            static_cast<size_t>(PQgetlength(result_, row_, column))};
  }

 private:
  const PGresult* result_;
  int row_;
};

// Uses libpq's pipeline mode: statements that return nothing cost no round trip of their own.
class PostgresConnection final : public Connection {
 public:
  explicit PostgresConnection(std::string uri) : uri_(std::move(uri)) {}

  Dialect dialect() const override {
    return {
        "SELECT COUNT(*) FROM pg_tables "
        "WHERE tablename = 'banditd_head' AND schemaname = ANY (current_schemas(false))",
        "BIGINT PRIMARY KEY", "(1000 * EXTRACT(EPOCH FROM clock_timestamp()))::BIGINT", nullptr,
        /*compresses=*/true};
  }

  absl::Status Begin(Store::Access access) override {
    if (db_ == nullptr) RETURN_IF_ERROR(Connect());
    in_transaction_ = true;
    if (access == Store::Access::kRead)
      return Execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    // At this level each statement after the lock sees every commit before it.
    RETURN_IF_ERROR(Execute("BEGIN ISOLATION LEVEL READ COMMITTED"));
    if (std::exchange(lock_timed_out_, false)) RETURN_IF_ERROR(Execute(kEndStuckWriter));
    return Execute(kTakeWriteLock);
  }

  absl::Status Commit() override { return End("COMMIT"); }
  void Rollback() override {
    if (in_transaction_) End("ROLLBACK").IgnoreError();
  }

  using Connection::Execute;
  absl::Status Execute(absl::string_view sql, Values values) override {
    RETURN_IF_ERROR(Send(sql, values));
    return unanswered_ < kMaxPipelined ? absl::OkStatus() : Receive().status();
  }

  absl::Status Query(absl::string_view sql, Values values, Visitor visit) override {
    RETURN_IF_ERROR(Send(sql, values));
    ASSIGN_OR_RETURN(const Result result, Receive());
    for (int row = 0; row < PQntuples(result.get()); ++row)
      RETURN_IF_ERROR(visit(PostgresRow(result.get(), row)));
    return absl::OkStatus();
  }

 private:
  absl::Status Connect() {
    // The URI comes last, so it overrides these defaults.
    const std::array<const char*, 5> keys{"connect_timeout", "target_session_attrs",
                                          "fallback_application_name", "dbname"};
    const std::array<const char*, 5> values{"3", "read-write", "banditd", uri_.c_str()};
    db_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
    if (PQstatus(db_.get()) != CONNECTION_OK || PQsetnonblocking(db_.get(), 1) != 0 ||
        PQenterPipelineMode(db_.get()) != 1) {
      return Disconnect();
    }
    PQsetNoticeReceiver(db_.get(), ReceiveNotice, this);
    RETURN_IF_ERROR(Execute(kConfigureSession));
    return Receive().status();
  }

  // A commit whose wait for the standby is cancelled succeeds with a warning. That has no SQLSTATE
  // of its own and its text is translated, so it is known by its source, in syncrep.c.
  static void ReceiveNotice(void* connection, const PGresult* notice) {
    if (ErrorField(notice, PG_DIAG_SOURCE_FUNCTION) == "SyncRepWaitForLSN")
      static_cast<PostgresConnection*>(connection)->unreplicated_ = true;
  }

  // After any failure the connection is dropped, which also ends its transaction.
  absl::Status Disconnect(const char* reason = nullptr) {
    absl::Status status = absl::UnavailableError(absl::StrCat(
        "PostgreSQL: ",
        absl::StripAsciiWhitespace(reason != nullptr ? reason : PQerrorMessage(db_.get()))));
    db_ = nullptr;
    prepared_.clear();
    unanswered_ = 0;
    in_transaction_ = unreplicated_ = false;
    return status;
  }

  absl::Status End(absl::string_view sql) {
    in_transaction_ = false;
    RETURN_IF_ERROR(Execute(sql));
    return Receive().status();
  }

  absl::StatusOr<const char*> Prepare(absl::string_view sql, Values values) {
    if (db_ == nullptr) return Disconnect("the connection was lost");
    std::string& name = prepared_[sql];
    if (!name.empty()) return name.c_str();
    name = absl::StrCat("s", prepared_.size());
    std::vector<Oid> types;
    for (const Value& value : values) types.push_back(value.index() == 0 ? kBigint : kBytea);
    if (PQsendPrepare(db_.get(), name.c_str(), std::string(sql).c_str(),
                      static_cast<int>(types.size()), types.data()) != 1) {
      return Disconnect();
    }
    ++unanswered_;
    return name.c_str();
  }

  absl::Status Send(absl::string_view sql, Values values) {
    ASSIGN_OR_RETURN(const char* name, Prepare(sql, values));
    absl::FixedArray<uint64_t> integers(values.size());
    absl::FixedArray<const char*> pointers(values.size());
    absl::FixedArray<int> lengths(values.size());
    const absl::FixedArray<int> binary(values.size(), 1);
    for (size_t i = 0; i < values.size(); ++i) {
      absl::string_view bytes(reinterpret_cast<char*>(&integers[i]), sizeof(uint64_t));
      if (const auto* integer = std::get_if<int64_t>(&values[i])) {
        integers[i] = htobe64(*integer);
      } else {
        bytes = std::get<absl::string_view>(values[i]);
      }
      pointers[i] = bytes.empty() ? "" : bytes.data();
      lengths[i] = static_cast<int>(bytes.size());
    }
    if (PQsendQueryPrepared(db_.get(), name, static_cast<int>(values.size()), pointers.data(),
                            lengths.data(), binary.data(), 1) != 1) {
      return Disconnect();
    }
    ++unanswered_;
    return absl::OkStatus();
  }

  // Waits for the result of each statement that was sent, and returns the last.
  absl::StatusOr<Result> Receive() {
    if (PQpipelineSync(db_.get()) != 1) return Disconnect();
    Result last(nullptr, PQclear);
    while (true) {
      RETURN_IF_ERROR(AwaitResult());
      Result result(PQgetResult(db_.get()), PQclear);
      if (PQstatus(db_.get()) != CONNECTION_OK) return Disconnect();
      // A null result ends one statement's results.
      if (result == nullptr) continue;
      const ExecStatusType status = PQresultStatus(result.get());
      if (status == PGRES_PIPELINE_SYNC) break;
      if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
        lock_timed_out_ |= ErrorField(result.get(), PG_DIAG_SQLSTATE) == kLockNotAvailable;
        // Only the primary message is reported, since the detail may quote a row that holds the
        // secret keys.
        return Disconnect(PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY));
      }
      last = std::move(result);
    }
    if (unreplicated_)
      return Disconnect("a commit's wait for the synchronous standby was cancelled");
    unanswered_ = 0;
    return last;
  }

  absl::Status AwaitResult() {
    while (PQisBusy(db_.get()) != 0) {
      const int unsent = PQflush(db_.get());
      if (unsent < 0) return Disconnect();
      if (PQisBusy(db_.get()) == 0) break;  // Flushing also reads.
      pollfd socket{PQsocket(db_.get()), static_cast<int16_t>(POLLIN | (unsent > 0 ? POLLOUT : 0)),
                    0};
      if (poll(&socket, 1, kResponseTimeoutMillis) == 0) return Disconnect("no answer in 5 s");
      if (PQconsumeInput(db_.get()) != 1) return Disconnect();
    }
    return absl::OkStatus();
  }

  const std::string uri_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> db_{nullptr, PQfinish};
  absl::flat_hash_map<std::string, std::string> prepared_;
  int unanswered_ = 0;
  bool in_transaction_ = false;
  bool unreplicated_ = false;
  bool lock_timed_out_ = false;
};

// A '@' or '/' left unescaped in a password spills the rest of it into a field that errors repeat.
bool IsWellFormed(const std::string& uri) {
  const absl::string_view rest = absl::string_view(uri).substr(uri.find("://") + 3);
  if (rest.find('?') < rest.find('@') && rest.find('@') < rest.find('/')) return false;
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(uri.c_str(), nullptr), PQconninfoFree);
  if (options == nullptr) return false;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    const absl::string_view keyword = option->keyword;
    if ((keyword == "host" || keyword == "port" || keyword == "dbname") && option->val != nullptr &&
        absl::StrContains(option->val, '@')) {
      return false;
    }
  }
  return true;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> OpenPostgres(const std::string& uri) {
  if ((absl::StartsWith(uri, "postgresql://") || absl::StartsWith(uri, "postgres://")) &&
      IsWellFormed(uri)) {
    return std::make_unique<PostgresConnection>(uri);
  }
  return absl::InvalidArgumentError(
      "the store is not a URI like postgresql://user:password@host:5432/database; percent-encode "
      "any '@', '/' or '%' in the password, and for SQLite use --data");
}

}  // namespace banditd
