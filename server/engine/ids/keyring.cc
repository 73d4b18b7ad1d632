#include "server/engine/ids/keyring.h"

#include <sodium.h>

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstring>

#include "absl/container/fixed_array.h"
#include "absl/strings/escaping.h"
#include "server/base/invalid.h"
#include "server/base/secure_random.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kVersion = 2;
// The version and the key id.
constexpr size_t kPrefixBytes = 2;
// The sizes are those of the layout in keyring.h.
constexpr size_t kHeaderBytes = 36;
constexpr size_t kNonceBytes = 13;  // The header's last two fields.
constexpr size_t kTagBytes = 12;
// Longer text is refused before it is decoded. The longest real id has under 1,000 characters.
constexpr size_t kMaxIdBytes = 8192;

// Sealed bytes begin with the key id and a random nonce.
constexpr size_t kBoxHeaderBytes = 1 + crypto_secretbox_NONCEBYTES;

// A new key seals nothing for this long, a hundred ticks, so that every replica has read it first.
constexpr Millis kKeyActivationDelay = 10 * kSecond;
// A key id is one byte.
constexpr int kKeyIds = 256;

template <size_t Bytes>
void Put(uint8_t*& cursor, uint64_t value) {
  std::memcpy(cursor, &value, Bytes);
  cursor += Bytes;
}

template <size_t Bytes>
uint64_t Take(const uint8_t*& cursor) {
  uint64_t value = 0;
  std::memcpy(&value, cursor, Bytes);
  cursor += Bytes;
  return value;
}

absl::Status IssuedByNewerServer() {
  return absl::UnavailableError(
      "decision_id: was issued by a newer banditd; send it again, or upgrade this server");
}

// Encrypts or decrypts in place.
void ApplyCipher(const uint8_t* header, const uint8_t* key, uint8_t* bytes, size_t size) {
  if (size == 0) return;
  std::array<uint8_t, crypto_stream_xchacha20_NONCEBYTES> nonce{};
  std::memcpy(nonce.data(), header + kHeaderBytes - kNonceBytes, kNonceBytes);
  crypto_stream_xchacha20_xor(bytes, bytes, size, nonce.data(), key);
}

}  // namespace

std::pair<uint64_t, uint64_t> IssueOrder(absl::string_view id) {
  std::string header;
  if (!absl::WebSafeBase64Unescape(id.substr(0, kHeaderBytes / 3 * 4), &header) ||
      header.size() < kHeaderBytes)
    return {};
  const auto* cursor = reinterpret_cast<const uint8_t*>(&header[kHeaderBytes - kNonceBytes]);
  const uint64_t process = Take<7>(cursor);
  return {process, Take<6>(cursor)};
}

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
  const size_t sealed = kHeaderBytes + decision.sections.EncodedSize();
  absl::FixedArray<uint8_t, 256> bytes(sealed + crypto_shorthash_siphashx24_BYTES);
  uint8_t* cursor = bytes.data();
  Put<1>(cursor, kVersion << 4 | (decision.clock_behind ? 8 : 0) |
                     (decision.awaits_impression ? 4 : 0) | decision.phase);
  Put<1>(cursor, key.id);
  Put<8>(cursor, decision.uid);
  Put<3>(cursor, decision.arm);
  Put<6>(cursor, decision.time);
  Put<4>(cursor, decision.window);
  Put<7>(cursor, decision.process);
  Put<6>(cursor, decision.counter);
  if (sealed > kHeaderBytes) {
    decision.sections.Encode(cursor);
    ApplyCipher(bytes.data(), key.encryption.data(), cursor, sealed - kHeaderBytes);
  }
  crypto_shorthash_siphashx24(&bytes[sealed], bytes.data(), sealed, key.authentication.data());
  return absl::WebSafeBase64Escape({reinterpret_cast<char*>(bytes.data()), sealed + kTagBytes});
}

bool Keyring::LacksKeyOf(absl::string_view id) const {
  std::string start;
  return absl::WebSafeBase64Unescape(id.substr(0, 4), &start) && start.size() >= kPrefixBytes &&
         static_cast<uint8_t>(start[0]) >> 4 == kVersion &&
         std::ranges::count(keys_, static_cast<uint8_t>(start[1]), &Key::id) == 0;
}

absl::StatusOr<Decision> Keyring::Open(absl::string_view id) const {
  const auto refuse = [] {
    return Invalid("decision_id", "was not issued by this service; pass it on unchanged");
  };
  // Base64 decoders forgive padding, spaces and spare bits, so the spelling is checked too.
  std::string text;
  if (id.size() > kMaxIdBytes || !absl::WebSafeBase64Unescape(id, &text) ||
      text.size() < kPrefixBytes + kTagBytes || absl::WebSafeBase64Escape(text) != id) {
    return refuse();
  }
  auto* const bytes = reinterpret_cast<uint8_t*>(text.data());
  const uint8_t* cursor = bytes;
  const uint64_t flags = Take<1>(cursor);
  const auto key = std::ranges::find(keys_, Take<1>(cursor), &Key::id);
  if (key == keys_.end()) return refuse();
  const size_t sealed = text.size() - kTagBytes;
  std::array<uint8_t, crypto_shorthash_siphashx24_BYTES> tag{};
  crypto_shorthash_siphashx24(tag.data(), bytes, sealed, key->authentication.data());
  if (sodium_memcmp(tag.data(), bytes + sealed, kTagBytes) != 0) return refuse();

  const uint64_t version = flags >> 4;
  if (version > kVersion) return IssuedByNewerServer();
  if (sealed < kHeaderBytes) return refuse();

  Decision decision{.uid = Take<8>(cursor),
                    .arm = static_cast<int>(Take<3>(cursor)),
                    .phase = static_cast<v1::Experiment::State>(flags & 3),
                    .awaits_impression = (flags & 4) != 0,
                    .clock_behind = (flags & 8) != 0,
                    .time = static_cast<Millis>(Take<6>(cursor)),
                    .window = static_cast<Millis>(Take<4>(cursor)),
                    .process = Take<7>(cursor),
                    .counter = Take<6>(cursor)};
  const std::span body(bytes + kHeaderBytes, sealed - kHeaderBytes);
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
