// The part of a decision id that can be read with no key. Its fields and their bytes are:
//
//   1  version (high 4 bits), clock_behind (bit 3), awaits_impression (bit 2), phase (low 2 bits)
//   1  key id
//   8  uid      3  arm      6  time      4  window      7  process      6  counter
//
// Numbers are little-endian. The rest of the id is described in keyring.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/string_view.h"
#include "server/engine/ids/decision.h"

namespace banditd {
namespace id_header {

inline constexpr int kVersion = 2;
inline constexpr size_t kBytes = 36;
// The first two fields, which every version has, and the last two.
inline constexpr size_t kPrefixBytes = 2;
inline constexpr size_t kNonceBytes = 13;

// These take at least kPrefixBytes.
inline int VersionOf(absl::string_view bytes) { return static_cast<uint8_t>(bytes[0]) >> 4; }
inline uint8_t KeyIdOf(absl::string_view bytes) { return static_cast<uint8_t>(bytes[1]); }

// These take at least kBytes. The decision that is read has no sections.
void Write(const Decision& decision, uint8_t key_id, uint8_t* bytes);
Decision Read(absl::string_view bytes);

}  // namespace id_header

// Returns an id's process and counter, unchecked. Ids that are close in this order share rows of
// the store.
std::pair<uint64_t, uint64_t> IssueOrder(absl::string_view id);

// Returns whether the decision with this id awaited an impression, for logs and exports that do not
// say. It returns nothing unless `id` is of a known version and was issued at `time`, since a log's
// ids may have been replaced before it was shared.
std::optional<bool> IdAwaitsImpression(absl::string_view id, Millis time);

}  // namespace banditd
