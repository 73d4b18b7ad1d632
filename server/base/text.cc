#include "server/base/text.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace banditd {

std::string Shorten(absl::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  // Backs up over continuation bytes, so that no character is split.
  while (bytes > 0 && (text[bytes] & 0xc0) == 0x80) --bytes;
  return absl::StrCat(text.substr(0, bytes), "...");
}

std::string Quote(absl::string_view text) {
  // This equals the limit on the length of a name, so that names are quoted whole.
  constexpr size_t kMaxBytes = 128;
  const std::string escaped = absl::Utf8SafeCHexEscape(text.substr(0, kMaxBytes + 1));
  return absl::StrCat("\"", Shorten(escaped, kMaxBytes), "\"");
}

std::string FormatCount(int64_t count) {
  if (count > -1000 && count < 1000) return absl::StrCat(count);
  return absl::StrCat(FormatCount(count / 1000), ",",
                      absl::Dec(std::abs(count % 1000), absl::kZeroPad3));
}

std::string FormatMillis(int64_t millis) {
  return absl::FormatDuration(absl::Milliseconds(millis));
}

bool ContainsIgnoringCase(absl::string_view text, absl::string_view part) {
  return part.empty() ||
         !std::ranges::search(text, part, {}, absl::ascii_tolower, absl::ascii_tolower).empty();
}

}  // namespace banditd
