#include "client/eval/id_flags.h"

#include <cstdint>
#include <string>

#include "absl/strings/escaping.h"

namespace banditd {

std::optional<bool> IdAwaitsImpression(absl::string_view id, Millis time) {
  // The layout is in server/engine/ids/keyring.h. It is fixed for these versions.
  constexpr size_t kTimeOffset = 13;
  constexpr size_t kTimeBytes = 6;
  constexpr size_t kPrefixCharacters = 28;  // These are 21 bytes, which include the time.
  std::string bytes;
  if (!absl::WebSafeBase64Unescape(id.substr(0, kPrefixCharacters), &bytes) ||
      bytes.size() < kTimeOffset + kTimeBytes)
    return std::nullopt;
  Millis issued = 0;
  for (size_t i = 0; i < kTimeBytes; ++i)
    issued |= Millis{static_cast<uint8_t>(bytes[kTimeOffset + i])} << (8 * i);
  const auto flags = static_cast<uint8_t>(bytes[0]);
  const int version = flags >> 4;
  if (issued != time || version < 1 || version > 2) return std::nullopt;
  return (flags & 4) != 0;
}

}  // namespace banditd
