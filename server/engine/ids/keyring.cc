#include "server/engine/ids/keyring.h"

#include <sodium.h>

#include <algorithm>
#include <cassert>
#include <cstring>

#include "absl/container/fixed_array.h"
#include "absl/strings/escaping.h"
#include "server/base/invalid.h"
#include "server/base/secure_random.h"
#include "server/engine/definition/limits.h"
#include "server/engine/ids/id_header.h"

namespace banditd {
namespace {

constexpr size_t kTagBytes = 12;
// Longer text is refused before it is decoded. The longest real id has under 1,000 characters.
constexpr size_t kMaxIdBytes = 8192;

// Sealed bytes begin with the key id and a random nonce.
constexpr size_t kBoxHeaderBytes = 1 + crypto_secretbox_NONCEBYTES;

// A new key seals nothing for this long, a hundred ticks, so that every replica has read it first.
constexpr Millis kKeyActivationDelay = 10 * kSecond;
// A key id is one byte.
constexpr int kKeyIds = 256;

absl::Status IssuedByNewerServer() {
  return absl::UnavailableError(
      "decision_id: was issued by a newer banditd; send it again, or upgrade this server");
}

// Encrypts or decrypts in place.
void ApplyCipher(const uint8_t* header, const uint8_t* key, uint8_t* bytes, size_t size) {
  if (size == 0) return;
  std::array<uint8_t, crypto_stream_xchacha20_NONCEBYTES> nonce{};
  std::memcpy(nonce.data(), header + id_header::kBytes - id_header::kNonceBytes,
              id_header::kNonceBytes);
  crypto_stream_xchacha20_xor(bytes, bytes, size, nonce.data(), key);
}

}  // namespace

absl::StatusOr<stored::Keys> DecodeKeys(const std::string& bytes) {
  stored::Keys keys;
  if (keys.ParseFromString(bytes) && keys.keys().empty() == bytes.empty()) return keys;
  return absl::DataLossError("the store holds damaged keys");
}

absl::StatusOr<stored::Keys> Keyring::Rotate(stored::Keys keys, Millis now) {
  InitSodium();
  auto& list = *keys.mutable_keys();
  while (list.size() > 1 && list[1].signs_from() + kMaxWindow + kMaxRetractFor + kDay < now) {
    list.erase(list.begin());
  }
  if (list.size() == kKeyIds) {
    return absl::ResourceExhaustedError("256 keys are in use; each is kept for 91 days");
  }
  stored::Keys::Key key;
  if (!list.empty()) {
    key.set_id((list.rbegin()->id() + 1) % kKeyIds);
    key.set_signs_from(now + kKeyActivationDelay);
  }
  key.mutable_secret()->resize(crypto_kdf_KEYBYTES);
  randombytes_buf(key.mutable_secret()->data(), crypto_kdf_KEYBYTES);
  *list.Add() = key;
  return keys;
}

Keyring::Keyring(const stored::Keys& keys) {
  InitSodium();
  for (const stored::Keys::Key& stored_key : keys.keys()) {
    std::array<uint8_t, crypto_kdf_KEYBYTES> secret{};
    stored_key.secret().copy(reinterpret_cast<char*>(secret.data()), secret.size());
    Key& key =
        keys_.emplace_back(Key{static_cast<uint8_t>(stored_key.id()), stored_key.signs_from()});
    crypto_kdf_derive_from_key(key.authentication.data(), key.authentication.size(), 1, "decision",
                               secret.data());
    crypto_kdf_derive_from_key(key.encryption.data(), key.encryption.size(), 2, "decision",
                               secret.data());
    crypto_kdf_derive_from_key(key.secret_box.data(), key.secret_box.size(), 3, "decision",
                               secret.data());
  }
  std::ranges::reverse(keys_);
}

const Keyring::Key& Keyring::SigningKey(Millis time) const {
  return *std::find_if(keys_.begin(), keys_.end() - 1,
                       [&](const Key& key) { return key.signs_from <= time; });
}

size_t Keyring::SealedSize(size_t bytes) {
  return ((kBoxHeaderBytes + crypto_secretbox_MACBYTES + bytes) * 4 + 2) / 3;
}

std::string Keyring::SealBytes(absl::string_view bytes, Millis now) const {
  const Key& key = SigningKey(now);
  absl::FixedArray<uint8_t, 1024> box(kBoxHeaderBytes + crypto_secretbox_MACBYTES + bytes.size());
  box[0] = key.id;
  randombytes_buf(&box[1], crypto_secretbox_NONCEBYTES);
  crypto_secretbox_easy(&box[kBoxHeaderBytes], reinterpret_cast<const uint8_t*>(bytes.data()),
                        bytes.size(), &box[1], key.secret_box.data());
  return absl::WebSafeBase64Escape({reinterpret_cast<char*>(box.data()), box.size()});
}

std::optional<std::string> Keyring::OpenBytes(absl::string_view text) const {
  std::string decoded;
  if (!absl::WebSafeBase64Unescape(text, &decoded) ||
      decoded.size() < kBoxHeaderBytes + crypto_secretbox_MACBYTES)
    return std::nullopt;
  const auto* box = reinterpret_cast<const uint8_t*>(decoded.data());
  const auto key = std::ranges::find(keys_, box[0], &Key::id);
  std::string bytes(decoded.size() - kBoxHeaderBytes - crypto_secretbox_MACBYTES, '\0');
  if (key == keys_.end() ||
      crypto_secretbox_open_easy(reinterpret_cast<uint8_t*>(bytes.data()), box + kBoxHeaderBytes,
                                 decoded.size() - kBoxHeaderBytes, box + 1,
                                 key->secret_box.data()) != 0)
    return std::nullopt;
  return bytes;
}

std::string Keyring::Seal(const Decision& decision) const {
  assert(!keys_.empty() && decision.sections.untyped.empty());
  assert(decision.process >> 56 == 0 && decision.counter >> 48 == 0);
  const Key& key = SigningKey(decision.time);
  const size_t sealed = id_header::kBytes + decision.sections.EncodedSize();
  absl::FixedArray<uint8_t, 256> bytes(sealed + crypto_shorthash_siphashx24_BYTES);
  id_header::Write(decision, key.id, bytes.data());
  if (sealed > id_header::kBytes) {
    uint8_t* const body = bytes.data() + id_header::kBytes;
    decision.sections.Encode(body);
    ApplyCipher(bytes.data(), key.encryption.data(), body, sealed - id_header::kBytes);
  }
  crypto_shorthash_siphashx24(&bytes[sealed], bytes.data(), sealed, key.authentication.data());
  return absl::WebSafeBase64Escape({reinterpret_cast<char*>(bytes.data()), sealed + kTagBytes});
}

bool Keyring::LacksKeyOf(absl::string_view id) const {
  std::string start;
  return absl::WebSafeBase64Unescape(id.substr(0, 4), &start) &&
         start.size() >= id_header::kPrefixBytes &&
         id_header::VersionOf(start) == id_header::kVersion &&
         std::ranges::count(keys_, id_header::KeyIdOf(start), &Key::id) == 0;
}

absl::StatusOr<Decision> Keyring::Open(absl::string_view id) const {
  const auto refuse = [] {
    return Invalid("decision_id", "was not issued by this service; pass it on unchanged");
  };
  // Base64 decoders forgive padding, spaces and spare bits, so the spelling is checked too.
  std::string text;
  if (id.size() > kMaxIdBytes || !absl::WebSafeBase64Unescape(id, &text) ||
      text.size() < id_header::kPrefixBytes + kTagBytes || absl::WebSafeBase64Escape(text) != id) {
    return refuse();
  }
  auto* const bytes = reinterpret_cast<uint8_t*>(text.data());
  const auto key = std::ranges::find(keys_, id_header::KeyIdOf(text), &Key::id);
  if (key == keys_.end()) return refuse();
  const size_t sealed = text.size() - kTagBytes;
  std::array<uint8_t, crypto_shorthash_siphashx24_BYTES> tag{};
  crypto_shorthash_siphashx24(tag.data(), bytes, sealed, key->authentication.data());
  if (sodium_memcmp(tag.data(), bytes + sealed, kTagBytes) != 0) return refuse();

  const int version = id_header::VersionOf(text);
  if (version > id_header::kVersion) return IssuedByNewerServer();
  if (sealed < id_header::kBytes) return refuse();

  Decision decision = id_header::Read(text);
  const std::span body(bytes + id_header::kBytes, sealed - id_header::kBytes);
  ApplyCipher(bytes, key->encryption.data(), body.data(), body.size());
  if (version == 1) {
    decision.from_version_1 = true;
    decision.sections.untyped.assign(body.begin(), body.end());
  } else if (!decision.sections.Decode(body)) {
    return IssuedByNewerServer();
  }
  return decision;
}

}  // namespace banditd
