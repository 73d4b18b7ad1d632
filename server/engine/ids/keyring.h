// Decision ids. An id is the URL-safe base64 of:
//
//  36  the header (id_header.h)
//   n  the sections (sections.h), under XChaCha20 with the process and the counter as its nonce
//  12  SipHash-2-4-128 of all the above, truncated
//
// The header is authenticated but not hidden, so whoever holds ids can tell arms apart and count a
// server's decisions.
//
// This is version 2. Version 1 differs only in that clock_behind is 0 and its encrypted part is one
// section with no type or length. Every later version must keep the version, the key id and the tag
// as they are, so that an older server can tell a newer id from a forged one.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/engine/definition/records.pb.h"
#include "server/engine/ids/decision.h"

namespace banditd {

// The keys that seal and open decision ids. Immutable.
class Keyring {
 public:
  // Returns `keys` with a new one added, and without those whose ids have all expired.
  static absl::StatusOr<stored::Keys> Rotate(stored::Keys keys, Millis now);

  // `keys` must hold at least one key.
  explicit Keyring(const stored::Keys& keys);

  std::string Seal(const Decision& decision) const;

  // Returns INVALID_ARGUMENT for anything that was not sealed with one of these keys, and
  // UNAVAILABLE for an id that a newer banditd sealed, since a newer replica can count it.
  absl::StatusOr<Decision> Open(absl::string_view id) const;
  // Whether the text begins like an id, and names a key that is not among these.
  bool LacksKeyOf(absl::string_view id) const;

  // These encrypt and authenticate any bytes, as URL-safe text of SealedSize(). The second returns
  // nothing for text that the first did not make with one of these keys.
  std::string SealBytes(absl::string_view bytes, Millis now) const;
  std::optional<std::string> OpenBytes(absl::string_view text) const;
  static size_t SealedSize(size_t bytes);

 private:
  struct Key {
    uint8_t id;
    Millis signs_from;
    std::array<uint8_t, 16> authentication;
    std::array<uint8_t, 32> encryption;
    std::array<uint8_t, 32> secret_box;
  };

  const Key& SigningKey(Millis time) const;

  // The newest is first.
  std::vector<Key> keys_;
};

// Parses the keys of a Store::Head. A new store has none.
absl::StatusOr<stored::Keys> DecodeKeys(const std::string& bytes);

}  // namespace banditd
