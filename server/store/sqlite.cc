#include "server/store/sqlite.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <limits>
#include <optional>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "server/base/owned_folder.h"
#include "server/base/status_macros.h"
#include "server/store/file_watch.h"
#include "server/store/schema.h"

namespace banditd {
namespace {

namespace fs = std::filesystem;

// The write-ahead log's file is cut back to this after a checkpoint. It is a judgement.
constexpr off_t kWalSizeLimit = 32 << 20;

class SqliteRow final : public Connection::Row {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}

  int64_t Integer(int column) const override { return sqlite3_column_int64(statement_, column); }
  absl::string_view Bytes(int column) const override {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  sqlite3_stmt* statement_;
};

// A new database gets its first page before it gets its name. So an empty file is always damage,
// and never what a kill left behind.
absl::Status CreateDatabase(const fs::path& path) {
  const std::string partial = path.string() + "-new";
  const int file = open(partial.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return SystemFailure("create", partial);
  close(file);
  sqlite3* db = nullptr;
  int result = sqlite3_open_v2(fs::absolute(partial).c_str(), &db, SQLITE_OPEN_READWRITE, nullptr);
  if (result == SQLITE_OK)
    result = sqlite3_exec(db, "PRAGMA journal_mode = OFF; PRAGMA user_version = 0", nullptr,
                          nullptr, nullptr);
  sqlite3_close(db);
  if (result != SQLITE_OK)
    return absl::FailedPreconditionError(
        absl::StrCat("cannot create ", partial, ": ", sqlite3_errstr(result)));
  return std::rename(partial.c_str(), path.c_str()) == 0 ? absl::OkStatus()
                                                         : SystemFailure("create", path);
}

class SqliteConnection final : public Connection {
 public:
  SqliteConnection() = default;
  SqliteConnection(const SqliteConnection&) = delete;
  SqliteConnection& operator=(const SqliteConnection&) = delete;
  ~SqliteConnection() override {
    for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
    sqlite3_close(db_);
  }

  absl::Status Open(const fs::path& folder, SqliteOptions options) {
    path_ = folder / kSqliteFile;
    std::error_code error;
    if (!options.create && !fs::exists(path_, error)) {
      return absl::NotFoundError(absl::StrCat(folder.string(), " holds no banditd store"));
    }
    if (options.own) RETURN_IF_ERROR(Own(folder));
    // SQLite would take an empty file for a new database.
    if (fs::file_size(path_, error) == 0) {
      return absl::DataLossError(absl::StrCat(
          path_.string(),
          " is empty; restore a backup, or delete the folder's files to start afresh"));
    }

    constexpr int kFlags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(fs::absolute(path_).c_str(), &db_, kFlags, nullptr) != SQLITE_OK)
      return Failure();
    // This waits for another process, such as a backup, to release its lock. Two seconds is a
    // judgement between failing a commit and stalling the commit thread.
    sqlite3_busy_timeout(db_, 2000);
    if (!options.own) return absl::OkStatus();

    // Nothing is written before the version is known. The checkpoint syncs whatever a killed server
    // had written but not synced, before any of it can be reported as a duplicate.
    ASSIGN_OR_RETURN(const int64_t version, ReadVersion(*this));
    if (version > SchemaVersion()) return CheckVersion(version);
    // The sizes are judgements. The page cache is 32 MiB. Checkpointing every 4,000 pages, four
    // times the default, writes a hot page back less often but keeps a longer write-ahead log.
    for (const char* pragma : {"PRAGMA journal_mode = WAL", "PRAGMA synchronous = FULL",
                               "PRAGMA cache_size = -32768", "PRAGMA wal_autocheckpoint = 4000"}) {
      RETURN_IF_ERROR(Execute(pragma));
    }
    RETURN_IF_ERROR(Execute(absl::StrCat("PRAGMA journal_size_limit = ", kWalSizeLimit)));
    // A full disk must not keep a server from starting.
    Execute("PRAGMA wal_checkpoint").IgnoreError();
    files_ = {{path_, std::numeric_limits<off_t>::max()}, {path_.string() + "-wal", kWalSizeLimit}};
    return absl::OkStatus();
  }

  Dialect dialect() const override {
    return {"SELECT COUNT(*) FROM sqlite_master WHERE name = 'banditd_head'", "INTEGER PRIMARY KEY",
            "0", "PRAGMA integrity_check"};
  }

  absl::Status Begin(Store::Access access) override {
    RETURN_IF_ERROR(CheckFiles());
    return Execute(access == Store::Access::kWrite ? "BEGIN IMMEDIATE" : "BEGIN");
  }
  absl::Status Commit() override {
    RETURN_IF_ERROR(Execute("COMMIT"));
    return CheckFiles();
  }
  void Rollback() override {
    if (sqlite3_get_autocommit(db_) == 0) Execute("ROLLBACK").IgnoreError();
  }

  using Connection::Execute;
  absl::Status Execute(absl::string_view sql, Values values) override {
    return Query(sql, values, [](const Row&) { return absl::OkStatus(); });
  }

  absl::Status Query(absl::string_view sql, Values values, Visitor visit) override {
    sqlite3_stmt*& cached = statements_[sql];
    if (cached == nullptr &&
        sqlite3_prepare_v3(db_, sql.data(), static_cast<int>(sql.size()), SQLITE_PREPARE_PERSISTENT,
                           &cached, nullptr) != SQLITE_OK) {
      return Failure();
    }
    sqlite3_stmt* const statement = cached;
    const absl::Cleanup reset = [&] { sqlite3_reset(statement); };
    int result = Bind(statement, values);
    if (result != SQLITE_OK) return Failure();
    while ((result = sqlite3_step(statement)) == SQLITE_ROW)
      RETURN_IF_ERROR(visit(SqliteRow(statement)));
    return result == SQLITE_DONE ? absl::OkStatus() : Failure();
  }

 private:
  absl::Status Own(const fs::path& folder) {
    ASSIGN_OR_RETURN(OwnedFolder lock, OwnedFolder::Take(folder, "--data"));
    folder_lock_.emplace(std::move(lock));
    if (std::error_code error; !fs::exists(path_, error)) RETURN_IF_ERROR(CreateDatabase(path_));
    // SQLite gives the files that it makes beside the database the same mode.
    for (const char* suffix : {"", "-wal", "-shm"}) {
      const std::string name = path_.string() + suffix;
      if (chmod(name.c_str(), S_IRUSR | S_IWUSR) != 0 && errno != ENOENT) {
        return SystemFailure("restrict access to", name);
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckFiles() {
    for (FileWatch& file : files_) {
      if (!file.IsIntact()) {
        return absl::DataLossError(absl::StrCat(
            file.path().string(),
            " was deleted, replaced or cut short; restore a backup and start the server again"));
      }
    }
    return absl::OkStatus();
  }

  static int Bind(sqlite3_stmt* statement, Values values) {
    int result = SQLITE_OK;
    for (int i = 0; std::cmp_less(i, values.size()) && result == SQLITE_OK; ++i) {
      if (const auto* bytes = std::get_if<absl::string_view>(&values[i])) {
        // A null pointer would bind NULL.
        result = sqlite3_bind_blob64(statement, i + 1, bytes->empty() ? "" : bytes->data(),
                                     bytes->size(), SQLITE_STATIC);
      } else {
        result = sqlite3_bind_int64(statement, i + 1, std::get<int64_t>(values[i]));
      }
    }
    return result;
  }

  absl::Status Failure() const {
    const int code = sqlite3_errcode(db_);
    const bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
    return {damaged ? absl::StatusCode::kDataLoss : absl::StatusCode::kUnavailable,
            absl::StrCat(path_.string(), ": ", sqlite3_errmsg(db_))};
  }

  fs::path path_;
  std::optional<OwnedFolder> folder_lock_;
  std::vector<FileWatch> files_;
  sqlite3* db_ = nullptr;
  absl::flat_hash_map<std::string, sqlite3_stmt*> statements_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> OpenSqlite(const fs::path& folder,
                                                       SqliteOptions options) {
  auto connection = std::make_unique<SqliteConnection>();
  RETURN_IF_ERROR(connection->Open(folder, options));
  return connection;
}

}  // namespace banditd
