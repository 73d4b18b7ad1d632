#pragma once

#include <cstddef>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "absl/strings/string_view.h"
#include "server/base/text_ends.h"

namespace banditd {

// Maps names, which must outlive it, to numbers. A request may look up a thousand, so a short name
// is kept in the table itself, and is compared without following a pointer.
class NameIndex {
 public:
  static constexpr int kNotFound = -1;

  void Add(absl::string_view name, int number) { numbers_.emplace(Key(name), number); }

  [[gnu::flatten]] int Find(absl::string_view name) const {
    const auto found = numbers_.find(Key(name));
    return found == numbers_.end() ? kNotFound : found->second;
  }

 private:
  struct Key {
    explicit Key(absl::string_view name) : ends(name), name(name) {}

    bool is_short() const { return name.size() <= TextEnds::kMaxWholeBytes; }
    bool operator==(const Key& other) const {
      return ends == other.ends && name.size() == other.name.size() &&
             (is_short() || name == other.name);
    }
    template <typename State>
    friend State AbslHashValue(State state, const Key& key) {
      return key.is_short() ? State::combine(std::move(state), key.ends.head, key.ends.tail)
                            : State::combine(std::move(state), key.name);
    }

    TextEnds ends;
    absl::string_view name;
  };

  absl::flat_hash_map<Key, int> numbers_;
};

}  // namespace banditd
