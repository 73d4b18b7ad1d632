#pragma once

#include <filesystem>
#include <memory>

#include "server/store/connection.h"

namespace banditd {

struct SqliteOptions {
  // Whether to make the folder and the database if they are missing.
  bool create = true;
  // Whether to keep every other owner out of the folder. A backup reads it without owning it.
  bool own = true;
};

// Opens the database in a data folder. Its files are readable by their owner alone.
absl::StatusOr<std::unique_ptr<Connection>> OpenSqlite(const std::filesystem::path& folder,
                                                       SqliteOptions options = {});

}  // namespace banditd
