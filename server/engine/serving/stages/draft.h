#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "bandit/v1/allocator.pb.h"
#include "server/engine/serving/answer.h"
#include "server/engine/serving/decision_counter.h"
#include "server/engine/serving/progress_counter.h"
#include "server/engine/serving/snapshot.h"

namespace banditd {

// What the stages share over a batch of requests for one experiment.
struct BatchState {
  const Snapshot& snapshot;
  const Definition& definition;
  ProgressCounter& progress;
  DecisionCounter& counter;
  Random& random;
  const Millis now;

  // The values of n that are reserved for the next `reserved_requests` requests. The range is
  // shorter than that if the experiment stops among them.
  ProgressCounter::Range reserved;
  int64_t reserved_requests = 0;
};

// One decision while it is being made. A stage is a function `Flow Stage(Draft&)`, and decide.cc
// lists them in order. A stage holds its shard's lock, so it must do no I/O and take no other lock.
//
// Stages are inline, because an experiment that does not use one should pay only for its first
// test.
struct Draft {
  // It is for the first of `requests`. Without a constructor GCC clears the whole struct first, by
  // an instruction that took a sixth of the stages' time.
  Draft(std::span<const v1::ChooseArmRequest* const> requests, BatchState& batch, Answer& answer)
      : request(*requests.front()),
        later_requests(requests.subspan(1)),
        batch(batch),
        answer(answer) {}

  const v1::ChooseArmRequest& request;
  // The rest of the batch.
  std::span<const v1::ChooseArmRequest* const> later_requests;
  BatchState& batch;
  Answer& answer;

  // The request in the plan's terms.
  Query query;
  // The names in the request that are not those of active arms.
  int64_t skipped_names = 0;
  // How the holdout's coin fell.
  bool held_out = false;
};

// Whether the later stages are applied.
enum class Flow { kContinue, kStop };

// Ends the decision with an error.
inline Flow Refuse(Draft& draft, absl::Status status) {
  draft.answer.status = std::move(status);
  return Flow::kStop;
}

// Whether the request gives nothing but its experiment's name.
inline bool IsBare(const v1::ChooseArmRequest& request) {
  return !request.has_eligible() && request.bids().empty() && request.context().empty() &&
         request.baseline().empty();
}

}  // namespace banditd
