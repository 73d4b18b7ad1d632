#include "server/engine/serving/first_tries.h"

#include <algorithm>

namespace banditd {

FirstTries::FirstTries(const Definition& definition, const Statistics& statistics,
                       const FirstTries* previous) {
  const v1::Policy& policy = definition.experiment().policy();
  if (!policy.has_epsilon_greedy() || policy.epsilon_greedy().skip_first_tries()) return;
  std::span<const Entry> known;
  if (previous != nullptr) known = previous->entries_;
  auto learned = statistics.learned.begin();
  for (const int arm : definition.active()) {
    while (learned != statistics.learned.end() && learned->first < arm) ++learned;
    if (learned != statistics.learned.end() && learned->first == arm) continue;
    const auto same = std::ranges::lower_bound(known, arm, {}, &Entry::arm);
    entries_.push_back(same != known.end() && same->arm == arm
                           ? *same
                           : Entry{arm, std::make_shared<std::atomic<bool>>(false)});
    any_ |= !entries_.back().taken->load();
  }
}

int FirstTries::Take(std::span<const int> eligible) const {
  while (const Entry* entry = FindUntried(eligible)) {
    if (!entry->taken->exchange(true)) return entry->arm;
  }
  return kNoArm;
}

int FirstTries::Peek(std::span<const int> eligible) const {
  const Entry* entry = FindUntried(eligible);
  return entry == nullptr ? kNoArm : entry->arm;
}

const FirstTries::Entry* FirstTries::FindUntried(std::span<const int> eligible) const {
  for (const Entry& entry : entries_) {
    if (!entry.taken->load(std::memory_order_relaxed) &&
        std::ranges::binary_search(eligible, entry.arm))
      return &entry;
  }
  return nullptr;
}

}  // namespace banditd
