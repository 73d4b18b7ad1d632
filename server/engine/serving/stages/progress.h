#pragma once

#include <algorithm>

#include "server/engine/serving/stages/draft.h"
#include "server/engine/serving/stages/holdout.h"

namespace banditd {

// Gives the decision its value of n and its phase. The phase is STOPPED from the very decision at
// which the stopping rule fires, which is before the definition says so.
// All threads share n, so consecutive bare requests advance it in one step, since each of them is
// sure to be a decision. That is not so where an eligibility rule applies: a budget could run out
// among them. Nor is it so with a holdout or returning visitors, whose requests use up no schedule
// and bring no stop nearer.
inline Flow AdvanceProgress(Draft& draft) {
  BatchState& batch = draft.batch;
  if (draft.bypasses_policy()) {
    draft.query.n = batch.progress.At(batch.now).n;
    draft.answer.decision.phase = batch.definition.state();
    return Flow::kContinue;
  }
  if (batch.reserved_requests == 0) {
    batch.reserved_requests = 1;
    if (draft.request.IsBare() && !draft.answer.eligible.has_rules() &&
        HasNoRules(batch.definition)) {
      const auto& later = draft.later_requests;
      batch.reserved_requests +=
          std::ranges::find_if_not(later, &ChooseRequest::IsBare) - later.begin();
    }
    batch.reserved = batch.progress.Advance(batch.definition, batch.reserved_requests, batch.now);
  }
  --batch.reserved_requests;
  draft.query.n = batch.reserved.first++;
  const v1::Experiment::State state = batch.definition.state();
  const bool is_past_stop = state == v1::Experiment::RUNNING && draft.query.n >= batch.reserved.end;
  draft.answer.decision.phase = is_past_stop ? v1::Experiment::STOPPED : state;
  return Flow::kContinue;
}

}  // namespace banditd
