#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace banditd {

// The whole of a file that a user wrote, of at most 16 MiB. "-" is standard input. Failures are
// INVALID_ARGUMENT and name the file.
absl::StatusOr<std::string> ReadFile(const std::string& path);

// The lines of such a file, whichever way they end, and without its byte-order mark.
std::vector<std::string> SplitLines(absl::string_view text);

}  // namespace banditd
