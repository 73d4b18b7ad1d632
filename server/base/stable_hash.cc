#include "server/base/stable_hash.h"

#include <sodium.h>

#include <array>

namespace banditd {

uint64_t StableHash(absl::string_view text) {
  constexpr std::array<uint8_t, crypto_shorthash_KEYBYTES> kKey{};
  uint64_t hash = 0;
  crypto_shorthash(reinterpret_cast<uint8_t*>(&hash), reinterpret_cast<const uint8_t*>(text.data()),
                   text.size(), kKey.data());
  return hash;
}

}  // namespace banditd
