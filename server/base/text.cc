#include "server/base/text.h"

#include <algorithm>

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
  std::string digits = absl::StrCat(count);
  const int first = count < 0 ? 1 : 0;
  for (int i = static_cast<int>(digits.size()) - 3; i > first; i -= 3) digits.insert(i, ",");
  return digits;
}

std::string FormatMillis(int64_t millis) {
  return absl::FormatDuration(absl::Milliseconds(millis));
}

bool ContainsIgnoringCase(absl::string_view text, absl::string_view part) {
  return part.empty() ||
         !std::ranges::search(text, part, {}, absl::ascii_tolower, absl::ascii_tolower).empty();
}

}  // namespace banditd
