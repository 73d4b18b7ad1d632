// How values are spelt in errors, reports and tables.
#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"

namespace banditd {

// Some editors put this at the start of a UTF-8 file.
inline constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";

// UTF-8 text cut to `bytes`, with "..." if anything is left out.
std::string Shorten(absl::string_view text, size_t bytes);

// A user's UTF-8 text in double quotes, with control characters escaped, cut to about 130 bytes.
std::string Quote(absl::string_view text);

// 1,234,567.
std::string FormatCount(int64_t count);

// 36h, 1m30s.
std::string FormatMillis(int64_t millis);

}  // namespace banditd
