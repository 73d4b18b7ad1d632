#pragma once

#include <istream>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace banditd {

// Opens a file, and decompresses it if it is gzip. The stream can seek only to a position from its
// start. It goes bad if the file cannot be read, or if its compressed data is damaged or cut short.
absl::StatusOr<std::unique_ptr<std::istream>> OpenInput(const std::string& path);

// The error for a stream that has gone bad.
absl::Status UnreadableInput();

}  // namespace banditd
