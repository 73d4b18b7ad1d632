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

// Parses a number as a spreadsheet shows it in any country, such as 1,250.5, 1.250,5, 0,4 or $3.
// One such as 1,250 is refused as ambiguous, unless `commas_are_decimal`.
absl::StatusOr<double> ParseCellNumber(absl::string_view text, bool commas_are_decimal);

// Whether a point may mark thousands in it, as in 1.250.
bool HasPointBeforeThousands(absl::string_view text);

// Parses a count as a spreadsheet shows it, such as 12500, 12,500, 12.500 or 12 500.
absl::StatusOr<int64_t> ParseCellCount(absl::string_view text);

// Whether a cell is empty, or is some program's word for a missing value, such as NA or NULL.
bool IsMissing(absl::string_view text);

// Parses a duration, such as 600s, 10m, 1h30m or 7d.
absl::StatusOr<google::protobuf::Duration> ParseDuration(absl::string_view text);

// Returns a key in lower case and without spaces, '_' or '-', so that its spellings compare equal.
std::string FoldKey(absl::string_view key);

}  // namespace banditd
