#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "server/engine/delivery/budget_batch.h"
#include "server/engine/serving/answer.h"
#include "server/engine/serving/choose_request.h"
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

  // It opens visitor strings. Without it every visitor is new.
  const Keyring* keyring = nullptr;
  // It is null unless the experiment has budgets.
  BudgetBatch* budgets = nullptr;

  // Returns the day of `now`, in the experiment's time zone.
  int Today() {
    if (known_day == kAllDays) known_day = definition.campaign().DayOf(now);
    return known_day;
  }
  int known_day = kAllDays;
};

// What one request makes of an arm, beside its mean.
struct Offer {
  // It is NaN for an arm that has none.
  double bid;
  // The plan compares mean * weight + offset. Without budgets these are the bid and 0.
  double weight;
  double offset;
};

// One decision while it is being made. A stage is a function `Flow Stage(Draft&)`, and decide.cc
// lists them in order. A stage holds its shard's lock, so it must do no I/O and take no other lock.
//
// Stages are inline, because an experiment that does not use one should pay only for its first
// test.
struct Draft {
  // It is for the first of `requests`. Without a constructor GCC clears the whole struct first, by
  // an instruction that took a sixth of the stages' time.
  Draft(std::span<const ChooseRequest> requests, BatchState& batch, Answer& answer)
      : request(requests.front()),
        later_requests(requests.subspan(1)),
        batch(batch),
        answer(answer) {}

  const ChooseRequest& request;
  // The rest of the batch.
  std::span<const ChooseRequest> later_requests;
  BatchState& batch;
  Answer& answer;

  // The request in the plan's terms.
  Query query;
  // The names in the request that are not those of active arms.
  int64_t skipped_names = 0;
  // A table by arm number, of which only the eligible arms' entries have a meaning. It is null
  // unless there are bids or budgets.
  Offer* offers = nullptr;
  // How the holdout's coin fell, and the chance that it held the request out, given the slots
  // before this one.
  bool held_out = false;
  double holdout_chance = 0;
  // Whether the arm is not the policy's choice, so that the decision does not advance n.
  bool bypasses_policy() const {
    return held_out || answer.reason == v1::ChooseArmResponse::RETURNING;
  }
};

// Whether the later stages are applied.
enum class Flow { kContinue, kStop };

// Ends the decision with an error.
inline Flow Refuse(Draft& draft, absl::Status status) {
  draft.answer.status = std::move(status);
  return Flow::kStop;
}

}  // namespace banditd
