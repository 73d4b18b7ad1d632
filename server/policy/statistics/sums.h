#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace banditd {

// An arm's number is its rank by age in its experiment, and is never reused.
inline constexpr int kNoArm = -1;

// The sufficient statistics of one arm over a set of decisions. `rewards` counts the rewards, and
// `sum` and `squares` add up their values and their squared values.
struct Sums {
  // Once every reward has been retracted, only rounding is left in `sum`.
  double ReportedSum() const { return rewards == 0 ? 0 : sum; }

  int64_t selections = 0;
  int64_t rewards = 0;
  double sum = 0;
  double squares = 0;

  Sums& operator+=(const Sums& other) {
    selections += other.selections;
    rewards += other.rewards;
    sum += other.sum;
    squares += other.squares;
    return *this;
  }
  bool operator==(const Sums&) const = default;
};

// A sparse vector: a sorted map whose absent values are zero, and which adds key by key.
template <typename Key, typename Value>
class SumMap {
 public:
  using Entry = std::pair<Key, Value>;

  // Inserts a zero if the key is absent. It takes constant time when the key is above all the
  // others.
  Value& operator[](const Key& key) {
    if (entries_.empty() || entries_.back().first < key) {
      return entries_.emplace_back(key, Value{}).second;
    }
    auto position = std::ranges::lower_bound(entries_, key, {}, &Entry::first);
    if (position->first != key) position = entries_.emplace(position, key, Value{});
    return position->second;
  }

  const Value& Get(const Key& key) const {
    static const Value zero{};
    const auto position = std::ranges::lower_bound(entries_, key, {}, &Entry::first);
    return position != entries_.end() && position->first == key ? position->second : zero;
  }

  SumMap& operator+=(const SumMap& other) {
    if (entries_.empty()) return *this = other;
    const size_t old_size = entries_.size();
    size_t position = 0;
    for (const Entry& entry : other) {
      while (position < old_size && entries_[position].first < entry.first) ++position;
      if (position < old_size && entries_[position].first == entry.first) {
        entries_[position].second += entry.second;
      } else {
        entries_.push_back(entry);
      }
    }
    if (old_size > 0 && old_size < entries_.size()) {
      std::ranges::inplace_merge(entries_, entries_.begin() + old_size, {}, &Entry::first);
    }
    return *this;
  }

  // Calls `change(key, value)` for each entry.
  template <typename Change>
  void ForEach(Change change) {
    for (Entry& entry : entries_) change(std::as_const(entry.first), entry.second);
  }

  // Removes the entries for which `is_unwanted(key, value)` holds.
  template <typename Predicate>
  void RemoveIf(Predicate is_unwanted) {
    std::erase_if(entries_,
                  [&](const Entry& entry) { return is_unwanted(entry.first, entry.second); });
  }

  Value Total() const {
    Value total{};
    for (const Entry& entry : entries_) total += entry.second;
    return total;
  }

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  const Entry& back() const { return entries_.back(); }
  bool empty() const { return entries_.empty(); }
  size_t size() const { return entries_.size(); }
  void reserve(size_t size) { entries_.reserve(size); }
  void clear() { entries_.clear(); }
  bool operator==(const SumMap&) const = default;

 private:
  std::vector<Entry> entries_;
};

// The key is the arm number.
using ArmSums = SumMap<int, Sums>;

}  // namespace banditd
