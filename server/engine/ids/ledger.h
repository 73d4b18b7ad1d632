#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "bandit/v1/experiment.pb.h"
#include "server/base/v1.h"

namespace banditd {

// Returns the number by which a ledger knows an `event_id`. It is 0 only for an empty one.
uint64_t HashEventId(absl::string_view event_id);

// What a decision's events add up to, for the reward or for one metric.
struct Tally {
  int events = 0;
  double total = 0;
  // The total within the cap.
  double capped = 0;
  // The DelayBucket() of the first event that is not zero.
  int delay_bucket = 0;
};

// All that has been counted and retracted for one decision's reward, or for one of its metrics. It
// is stored, so that it can be taken back exactly. Not thread-safe.
class Ledger {
 public:
  // For a decision with a reward that 0.1.0 counted, of which nothing is known.
  static Ledger AfterUnknownReward();

  // These return whether they changed anything. An `event` is a HashEventId(), and retracting event
  // 0 retracts them all.
  absl::StatusOr<bool> Record(uint64_t event, double value, int delay_bucket,
                              const v1::Reward& rule);
  absl::StatusOr<bool> Retract(uint64_t event);

  Tally Sum() const;

  // The bytes are a byte of flags, the cap if there is one, and then each event: a byte with its
  // delay bucket and two flags, its hash unless that is 0, and its value unless that is 1. Numbers
  // take eight bytes, in little-endian order. So a click takes two bytes.
  void AppendTo(std::string& bytes) const;
  static std::optional<Ledger> Decode(absl::string_view bytes);

 private:
  struct Event {
    uint64_t hash;
    double value;
    // It is kRetracted for an event that no longer counts, or never will.
    uint8_t delay_bucket;
  };

  absl::Status CheckRoom() const;

  bool all_retracted_ = false;
  bool has_unknown_reward_ = false;
  // The cap that was in force at the latest event, or 0 for none.
  double cap_ = 0;
  absl::InlinedVector<Event, 2> events_;
};

}  // namespace banditd
