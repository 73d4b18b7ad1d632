#pragma once

#include <algorithm>
#include <limits>
#include <span>

#include "absl/functional/function_ref.h"
#include "server/engine/serving/answer.h"
#include "server/engine/serving/choose_request.h"
#include "server/engine/serving/experiment.h"

namespace banditd {

struct DecideInput {
  std::span<const ChooseRequest> requests;
  Millis now;
  Random& random;
  // No decision is made unless what is left of this surely holds its arms' names and payloads, its
  // visitor string and the overhead of its slots.
  size_t max_arm_bytes = std::numeric_limits<size_t>::max();
  // The sum of CostOf() is kept to about this, which bounds how long the shard is
  // locked.
  size_t max_work = std::numeric_limits<size_t>::max();
  // It opens visitor strings. Without it every visitor is new.
  const Keyring* keyring = nullptr;
};

// It is enough for any error, or for an id with a response's other fields.
inline constexpr size_t kResponseOverheadBytes = 384;

// Returns the most decisions that a request can make.
inline size_t CountSlots(const ChooseRequest& request) {
  return std::clamp(request.slots, 1, kMaxSlots);
}

// Returns the most that a request costs, in the units of Definition::decision_cost(). A list of
// eligible arms spares the rest, except where each has a model of features.
inline size_t CostOf(const ChooseRequest& request, const Definition& definition) {
  size_t cost = definition.decision_cost();
  if (request.has_eligible && request.preview.empty() && !definition.contextual())
    cost = std::min<size_t>(cost, 1 + request.eligible.size() + request.bids.size());
  return CountSlots(request) * cost;
}

// Is given each request's answer in turn, with no lock held. It must not call Decide().
using AnswerSink = absl::FunctionRef<void(const Definition&, Answer&)>;

// Decides and counts requests, from the first on, under one lock of the calling core's shard.
// Returns how many it answered, which is fewer than all of them if the batch's limits are reached.
// It first makes the experiment's plan, if there is none yet.
size_t Decide(Experiment& experiment, const DecideInput& input, AnswerSink sink);

}  // namespace banditd
