#pragma once

#include <cstdint>
#include <cstring>

#include "absl/strings/string_view.h"

namespace banditd {

// The two ends of a text, as numbers. They hold every byte of a short one, which can then be
// checked or compared with no loop.
struct TextEnds {
  static constexpr size_t kMaxWholeBytes = 16;

  explicit TextEnds(absl::string_view text) {
    if (text.size() >= 8) {
      Load<uint64_t>(text);
    } else if (text.size() >= 4) {
      Load<uint32_t>(text);
    } else if (text.size() >= 2) {
      Load<uint16_t>(text);
    } else if (!text.empty()) {
      Load<uint8_t>(text);
    }
  }

  bool AreAscii() const { return ((head | tail) & 0x8080'8080'8080'8080) == 0; }
  bool operator==(const TextEnds&) const = default;

  uint64_t head = 0;
  uint64_t tail = 0;

 private:
  template <typename Word>
  void Load(absl::string_view text) {
    Word word = 0;
    std::memcpy(&word, text.data(), sizeof word);
    head = word;
    std::memcpy(&word, text.data() + text.size() - sizeof word, sizeof word);
    tail = word;
  }
};

}  // namespace banditd
