#pragma once

#include <filesystem>

#include "server/store/connection.h"

namespace banditd {

// Copies one moment of a store, which may be live, into an empty database. The copy keeps the
// format of the original, so a backup made before an upgrade still opens in the older release.
absl::Status CopyStore(Connection& from, Connection& to);

// Copies a store into the data folder `to`, where it appears whole or not at all. The folder may be
// missing, and must hold no store.
absl::Status BackUp(Connection& source, const std::filesystem::path& to);

}  // namespace banditd
