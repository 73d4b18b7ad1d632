#include "server/engine/ids/ledger.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/base/stable_hash.h"
#include "server/base/status_macros.h"
#include "server/engine/definition/limits.h"
#include "server/policy/statistics/delays.h"

namespace banditd {
namespace {

// These are part of the store format. The first three are flags of a ledger, and the rest of an
// event.
constexpr uint8_t kAllRetracted = 1;
constexpr uint8_t kHasUnknownReward = 2;
constexpr uint8_t kHasCap = 4;
constexpr uint8_t kRetracted = 63;
constexpr uint8_t kHasHash = 64;
constexpr uint8_t kHasValue = 128;
static_assert(kDelayBuckets <= kRetracted);

template <typename Number>
void Put(Number number, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

template <typename Number>
bool Take(absl::string_view& bytes, Number& number) {
  if (bytes.size() < sizeof number) return false;
  std::memcpy(&number, bytes.data(), sizeof number);
  bytes.remove_prefix(sizeof number);
  return true;
}

}  // namespace

// Two of a decision's 100 events collide with a chance of 3e-16.
uint64_t HashEventId(absl::string_view event_id) {
  return event_id.empty() ? 0 : std::max<uint64_t>(StableHash(event_id), 1);
}

Ledger Ledger::AfterUnknownReward() {
  Ledger ledger;
  ledger.has_unknown_reward_ = true;
  return ledger;
}

absl::StatusOr<bool> Ledger::Record(uint64_t event, double value, int delay_bucket,
                                    const v1::Reward& rule) {
  if (all_retracted_ || (event == 0 && has_unknown_reward_) ||
      std::ranges::count(events_, event, &Event::hash) > 0)
    return false;
  RETURN_IF_ERROR(CheckRoom());
  events_.push_back({event, value, static_cast<uint8_t>(delay_bucket)});
  cap_ = rule.cap();
  return true;
}

absl::StatusOr<bool> Ledger::Retract(uint64_t event) {
  if (all_retracted_) return false;
  const Event retracted{event, 1, kRetracted};
  const auto found = std::ranges::find(events_, event, &Event::hash);
  if (event != 0 && found != events_.end())
    return std::exchange(*found, retracted).delay_bucket != kRetracted;
  if (has_unknown_reward_) {
    return absl::FailedPreconditionError(
        "decision_id: its reward cannot be retracted, as banditd 0.1.0 counted any that it had "
        "and kept no record of the value");
  }
  if (event == 0) {
    cap_ = 0;
    events_.clear();
    return all_retracted_ = true;
  }
  RETURN_IF_ERROR(CheckRoom());
  events_.push_back(retracted);
  return true;
}

absl::Status Ledger::CheckRoom() const {
  if (events_.size() < kMaxEvents) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("event_id: the decision has ", kMaxEvents, " events already, the limit"));
}

Tally Ledger::Sum() const {
  Tally tally;
  uint8_t first = kRetracted;
  double magnitude = 0;
  for (const Event& event : events_) {
    if (event.delay_bucket == kRetracted) continue;
    ++tally.events;
    tally.total += event.value;
    magnitude += std::abs(event.value);
    // A score of zero is a reward like any other, and is its decision's only event.
    if (event.value != 0 || events_.size() == 1) first = std::min(first, event.delay_bucket);
  }
  // Refunds that cancel their sales leave exactly nothing, whatever rounding does.
  constexpr double kRounding = 1e-14;
  if (std::abs(tally.total) < kRounding * magnitude) tally.total = 0;
  tally.capped = cap_ > 0 ? std::clamp(tally.total, -cap_, cap_) : tally.total;
  tally.delay_bucket = first == kRetracted ? 0 : first;
  return tally;
}

void Ledger::AppendTo(std::string& bytes) const {
  Put<uint8_t>((all_retracted_ ? kAllRetracted : 0) |
                   (has_unknown_reward_ ? kHasUnknownReward : 0) | (cap_ > 0 ? kHasCap : 0),
               bytes);
  if (cap_ > 0) Put(cap_, bytes);
  for (const auto& [hash, value, delay_bucket] : events_) {
    Put<uint8_t>(delay_bucket | (hash != 0 ? kHasHash : 0) | (value != 1 ? kHasValue : 0), bytes);
    if (hash != 0) Put(hash, bytes);
    if (value != 1) Put(value, bytes);
  }
}

std::optional<Ledger> Ledger::Decode(absl::string_view bytes) {
  Ledger ledger;
  uint8_t flags = 0;
  if (!Take(bytes, flags) || ((flags & kHasCap) != 0 && !Take(bytes, ledger.cap_)))
    return std::nullopt;
  ledger.all_retracted_ = (flags & kAllRetracted) != 0;
  ledger.has_unknown_reward_ = (flags & kHasUnknownReward) != 0;
  while (Take(bytes, flags)) {
    Event event{0, 1, static_cast<uint8_t>(flags & kRetracted)};
    if (((flags & kHasHash) != 0 && !Take(bytes, event.hash)) ||
        ((flags & kHasValue) != 0 && !Take(bytes, event.value)) ||
        !(std::abs(event.value) <= kMaxReward) ||
        (event.delay_bucket >= kDelayBuckets && event.delay_bucket != kRetracted) ||
        !ledger.CheckRoom().ok())
      return std::nullopt;
    ledger.events_.push_back(event);
  }
  return ledger;
}

}  // namespace banditd
