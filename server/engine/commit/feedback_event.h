#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bandit/v1/allocator.pb.h"
#include "server/base/scope.h"
#include "server/engine/ids/decision.h"

namespace banditd {

// What a tracked click says of its browser, for the decision log. Each part is UTF-8.
struct ClickSource {
  std::string address;
  std::string forwarded_for;
  std::string user_agent;
};

// A caller's report that a decision was shown, that it earned a reward, or that it did not after
// all.
struct FeedbackEvent {
  enum class Kind { kImpression, kReward, kRetraction };

  // Whether no fault has been found in it so far.
  bool is_valid() const { return result.ok(); }

  Kind kind = Kind::kReward;
  Decision decision;
  std::optional<double> reward;
  // These are as in the request.
  std::string metric;
  std::string event_id;
  Millis received = 0;
  // It may be null. It lasts until the event has been answered.
  const ClickSource* source = nullptr;
  // So may this, which is what its sender may touch.
  const Scope* scope = nullptr;
  // How many ordinary events it counts as in the queue, since a long request takes more memory.
  size_t queue_cost = 1;

  absl::StatusOr<v1::Outcome> result = v1::OUTCOME_UNSPECIFIED;
};

// Is given a call's events once each has its result.
using FeedbackCallback = std::function<void(std::vector<FeedbackEvent>&)>;

}  // namespace banditd
