#pragma once

#include "server/engine/serving/stages/draft.h"

namespace banditd {

// Draws from the policy's plan, unless an earlier stage has chosen the arm.
inline Flow DrawFromPlan(Draft& draft) {
  if (draft.answer.has_arm()) return Flow::kContinue;
  IdSections& sections = draft.answer.decision.sections;
  const Choice choice = draft.batch.snapshot.plan().Draw(
      draft.query, draft.batch.random, {sections.weights, sections.shown_ratios, sections.rivals});
  draft.answer.SetArm(
      choice.arm, choice.probability,
      choice.is_leader ? v1::ChooseArmResponse::EXPLOIT : v1::ChooseArmResponse::EXPLORE);
  return Flow::kContinue;
}

}  // namespace banditd
