#pragma once

#include <filesystem>
#include <memory>

#include "server/store/connection.h"

namespace banditd {

// The name of the database in a data folder.
inline constexpr const char* kSqliteFile = "banditd.db";

struct SqliteOptions {
  // Whether to make the folder and the database if they are missing.
  bool create = true;
  // Whether to lock the folder against other processes. A backup reads it without the lock.
  bool own = true;
};

// Opens the database in a data folder. Its files are readable by their owner alone.
absl::StatusOr<std::unique_ptr<Connection>> OpenSqlite(const std::filesystem::path& folder,
                                                       SqliteOptions options = {});

}  // namespace banditd
