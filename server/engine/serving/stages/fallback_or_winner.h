#pragma once

#include <algorithm>

#include "server/engine/serving/stages/draft.h"

namespace banditd {

// A paused experiment serves its fallback, and a stopped one its winner. If that arm is not
// eligible, the best one that is takes its place.
inline Flow ServeFallbackOrWinner(Draft& draft) {
  if (draft.answer.has_arm() || draft.answer.decision.running()) return Flow::kContinue;
  const Snapshot& snapshot = draft.batch.snapshot;
  const bool paused = draft.answer.decision.phase == v1::Experiment::PAUSED;
  const int wanted = snapshot.ImposedArm(draft.answer.decision.phase);
  const bool eligible = draft.query.plain || std::ranges::binary_search(draft.query.arms, wanted);
  draft.answer.SetArm(eligible ? wanted : snapshot.plan().Leader(draft.query), 1,
                      paused ? v1::ChooseArmResponse::FALLBACK : v1::ChooseArmResponse::WINNER);
  return Flow::kContinue;
}

}  // namespace banditd
