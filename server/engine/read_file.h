#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace banditd {

// The whole of a file that a user wrote, of at most 16 MiB. "-" is standard input. Failures are
// INVALID_ARGUMENT and name the file.
absl::StatusOr<std::string> ReadFile(const std::string& path);

}  // namespace banditd
