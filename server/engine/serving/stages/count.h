#pragma once

#include <algorithm>
#include <cassert>

#include "server/engine/ids/counting.h"
#include "server/engine/serving/stages/draft.h"

namespace banditd {

// Counts the decision in its shard. It is a selection too, unless it awaits its impression.
inline Flow CountDecision(Draft& draft) {
  Decision& decision = draft.answer.decision;
  assert(std::ranges::binary_search(draft.query.arms, decision.arm));
  assert(draft.answer.probability > 0 && draft.answer.probability <= 1 + 1e-9);
  bool selected = !decision.awaits_impression;
  // A shard's counts are all learned from, and a baseline's selection is not.
  if (selected && decision.terms().group == Group::kBaseline) {
    CountSelection(draft.batch.definition, decision, draft.batch.counter.sums());
    selected = false;
  }
  const bool targeted = !draft.query.plain && decision.running();
  if (targeted)
    SamplePeers(draft.query.arms, decision.arm, draft.batch.random, decision.sections.peers);
  if (selected && (targeted || draft.batch.definition.contextual()))
    CountExposure(draft.batch.definition, decision, draft.batch.counter.sums());
  draft.batch.counter.Count(decision.arm, decision.running(), selected);
  if (selected && targeted) draft.batch.counter.CountTargeted(decision.arm);
  return Flow::kContinue;
}

}  // namespace banditd
