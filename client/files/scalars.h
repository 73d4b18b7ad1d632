// Single values as people type them. Each error says what was expected.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/duration.pb.h"

namespace banditd {

// 0.005, 5e-3 or 0.5%. Finite.
absl::StatusOr<double> ParseNumber(absl::string_view text);

// 100000, 100_000 or 1e5.
absl::StatusOr<int64_t> ParseInteger(absl::string_view text);

// 600s, 10m, 1h30m or 7d.
absl::StatusOr<google::protobuf::Duration> ParseDuration(absl::string_view text);

// In lower case, and without the spaces, '_' and '-' in which spellings of a key differ.
std::string FoldKey(absl::string_view key);

bool IsUtf8(absl::string_view text);

}  // namespace banditd
