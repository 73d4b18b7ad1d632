#pragma once

#include <filesystem>

#include "server/store/connection.h"

namespace banditd {

// Copies a store into the data folder `to`, where it appears whole or not at all. The folder may be
// missing, and must hold no store.
absl::Status BackUp(Connection& source, const std::filesystem::path& to);

}  // namespace banditd
