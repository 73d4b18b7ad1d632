// Formatting of values for errors, reports and tables.
#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"

namespace banditd {

// Some editors put this at the start of a UTF-8 file.
inline constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Truncates UTF-8 text to `bytes`, and appends "..." if anything was removed.
std::string Shorten(absl::string_view text, size_t bytes);

// Puts a user's UTF-8 text in double quotes, with control characters escaped, and truncates it to
// about 130 bytes.
std::string Quote(absl::string_view text);

bool ContainsIgnoringCase(absl::string_view text, absl::string_view part);

// Formats a count with thousands separators, such as 1,234,567.
std::string FormatCount(int64_t count);

// Formats a duration, such as 36h or 1m30s.
std::string FormatMillis(int64_t millis);

}  // namespace banditd
