#include "server/store/backup.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "server/base/owned_folder.h"
#include "server/base/status_macros.h"
#include "server/store/rows_statement.h"
#include "server/store/schema.h"
#include "server/store/sqlite.h"
#include "server/store/tables.h"

namespace banditd {
namespace {

namespace fs = std::filesystem;

absl::Status CopyTable(const Table& table, int64_t version, Connection& from, Connection& to) {
  const std::string insert = absl::StrCat("INSERT INTO ", table.name, " VALUES (",
                                          Parameters(table.Columns(version).size()), ")");
  RETURN_IF_ERROR(to.Execute(absl::StrCat("DELETE FROM ", table.name)));
  return ForEachRow(from, table, version,
                    [&](Connection::Values row) { return to.Execute(insert, row); });
}

absl::Status Write(Connection& source, const fs::path& folder) {
  ASSIGN_OR_RETURN(const auto destination, OpenSqlite(folder));
  RETURN_IF_ERROR(CopyStore(source, *destination));
  // This moves everything into the one file, which closing would do without reporting a failure.
  return destination->Execute("PRAGMA journal_mode = DELETE");
}

absl::Status Sync(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return SystemFailure("open", folder);
  const absl::Cleanup closer = [&] { close(descriptor); };
  return fsync(descriptor) == 0 ? absl::OkStatus() : SystemFailure("sync", folder);
}

}  // namespace

absl::Status CopyStore(Connection& from, Connection& to) {
  const absl::Cleanup rollback = [&] {
    from.Rollback();
    to.Rollback();
  };
  ASSIGN_OR_RETURN(const int64_t version, BeginReadingStore(from));

  RETURN_IF_ERROR(to.Begin(Store::Access::kWrite));
  ASSIGN_OR_RETURN(const int64_t existing, ReadVersion(to));
  if (existing != 0) {
    return absl::AlreadyExistsError(
        "the destination holds a banditd store already; use an empty one");
  }
  RETURN_IF_ERROR(ApplyMigrations(to, 0, version));
  for (const Table& table : kTables) RETURN_IF_ERROR(CopyTable(table, version, from, to));
  return to.Commit();
}

// The copy is made in a hidden folder and then renamed. A folder that exists already may be a mount
// point, so there only the file is renamed.
absl::Status BackUp(Connection& source, const fs::path& to) {
  std::error_code error;
  const fs::path folder = (fs::absolute(to) / "").parent_path();
  if (fs::exists(folder / kSqliteFile, error))
    return absl::AlreadyExistsError(
        "the destination holds a banditd store already; use an empty one");
  const bool exists = fs::exists(folder, error);
  const fs::path home = exists ? folder : folder.parent_path();
  fs::create_directories(home, error);
  std::string partial = home / ".banditd-partial-XXXXXX";
  if (mkdtemp(partial.data()) == nullptr) return SystemFailure("write in", home);
  const absl::Cleanup remove = [&] { fs::remove_all(partial, error); };

  RETURN_IF_ERROR(Write(source, partial));
  const fs::path from = exists ? fs::path(partial) / kSqliteFile : fs::path(partial);
  if (std::rename(from.c_str(), (exists ? folder / kSqliteFile : folder).c_str()) != 0)
    return SystemFailure("create", folder);
  return Sync(home);
}

}  // namespace banditd
