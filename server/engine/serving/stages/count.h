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
  const Definition& definition = draft.batch.definition;
  DecisionCounter& counter = draft.batch.counter;
  const bool targeted = draft.query.IsTargeted() && decision.running();
  if (targeted)
    SamplePeers(draft.query.arms, decision.arm, draft.batch.random, decision.sections.peers);
  bool selected = !decision.awaits_impression;
  // A shard's counts all advance n and are learned from. That is not so of one that bypasses the
  // policy, nor of one whose server's clock is behind a reset.
  if (selected && (draft.bypasses_policy() || definition.IsReset(decision.arm, decision.time))) {
    CountSelection(definition, decision, counter.sums());
    selected = false;
  }
  if (draft.bypasses_policy()) {
    ++counter.sums().other_decisions;
    return Flow::kContinue;
  }
  if (selected && (targeted || definition.contextual()))
    CountExposure(definition, decision, counter.sums());
  counter.Count(decision.arm, decision.running(), selected);
  if (selected && targeted) counter.CountTargeted(decision.arm);
  return Flow::kContinue;
}

}  // namespace banditd
