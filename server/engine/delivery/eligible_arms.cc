#include "server/engine/delivery/eligible_arms.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace banditd {

int EligibleArms::KeepListed(std::span<const absl::string_view> names) {
  // A bit for each arm number puts the arms in order with no sort. All are clear between calls.
  thread_local std::vector<uint64_t> words;
  words.resize((definition_->arm_count() + 63) / 64);
  int skipped_names = 0;
  for (const absl::string_view name : names) {
    if (const int arm = definition_->FindActive(name); arm == kNoArm) {
      ++skipped_names;
    } else {
      words[arm / 64] |= uint64_t{1} << (arm % 64);
    }
  }
  if (std::exchange(narrowed_, true)) {
    RemoveIf([](int arm) { return (words[arm / 64] >> (arm % 64) & 1) == 0; });
    std::ranges::fill(words, 0);
    return skipped_names;
  }
  kept_.clear();
  for (int word = 0; word < std::ssize(words); ++word) {
    for (uint64_t bits = std::exchange(words[word], 0); bits != 0; bits &= bits - 1)
      kept_.push_back(64 * word + std::countr_zero(bits));
  }
  return skipped_names;
}

}  // namespace banditd
