#pragma once

#include <cstdint>
#include <optional>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "client/eval/log_line.h"

namespace banditd {

// Ids are kept as 64-bit hashes. By the birthday bound n^2 / 2^65, a join of n = ten million ids
// has a collision about once in 400,000 joins.
uint64_t HashOf(absl::string_view id);

// What a log's rewards, impressions and retractions come to for each decision, in whatever order
// the lines are read. Not thread-safe.
class LoggedFeedback {
 public:
  struct Joined {
    // The total of the events that were not retracted, if there is any.
    std::optional<double> reward;
    bool has_impression = false;
    // Whether an impression, a reward or a metric said that the decision was shown.
    bool confirmed = false;
  };

  void Add(const LogLine& line);
  // `decision` is the HashOf() an id, and `closes` is the end of its reward's window.
  Joined Find(uint64_t decision, Millis closes) const;

 private:
  // Of an event's lines, the one that is latest in this order holds. If a commit succeeded but the
  // server never saw the store's response, the log has only the retry, as a duplicate.
  enum class State : uint8_t { kNone, kDuplicate, kApplied, kRetracted };

  struct Event {
    bool counts() const { return state == State::kDuplicate || state == State::kApplied; }

    double value = 0;
    State state = State::kNone;
    // These two are kept only in the event that has no id.
    bool has_impression = false;
    bool confirmed = false;
  };

  // Each decision's event that has no id. Retracting it retracts the others too.
  absl::flat_hash_map<uint64_t, Event> plain_;
  absl::flat_hash_map<uint64_t, absl::btree_map<uint64_t, Event>> named_;
  // The time of each decision's first metric.
  absl::flat_hash_map<uint64_t, Millis> first_metrics_;
};

}  // namespace banditd
