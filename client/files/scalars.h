// Parsers for single values as people type them. Each error says what was expected.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/duration.pb.h"

namespace banditd {

// Parses a finite number, such as 0.005, 5e-3 or 0.5%.
absl::StatusOr<double> ParseNumber(absl::string_view text);

// Parses an integer, such as 100000, 100_000 or 1e5.
absl::StatusOr<int64_t> ParseInteger(absl::string_view text);

// Parses a duration, such as 600s, 10m, 1h30m or 7d.
absl::StatusOr<google::protobuf::Duration> ParseDuration(absl::string_view text);

// Returns a key in lower case and without spaces, '_' or '-', so that its spellings compare equal.
std::string FoldKey(absl::string_view key);

}  // namespace banditd
