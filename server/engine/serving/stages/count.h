#pragma once

#include <algorithm>
#include <cassert>

#include "server/engine/serving/stages/draft.h"

namespace banditd {

// Counts the decision in its shard. It is a selection too, unless it awaits its impression.
inline Flow CountDecision(Draft& draft) {
  Decision& decision = draft.answer.decision;
  assert(std::ranges::binary_search(draft.query.arms, decision.arm));
  assert(draft.answer.probability > 0 && draft.answer.probability <= 1 + 1e-9);
  const bool selected = !decision.awaits_impression;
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
