#pragma once

#include <utility>

#include "server/base/invalid.h"
#include "server/engine/definition/limits.h"
#include "server/engine/serving/stages/draft.h"

namespace banditd {

inline Flow BeginSlots(Draft& draft) {
  const int slots = draft.request.slots;
  if (slots == 0) return Flow::kContinue;
  if (slots < 0 || slots > kMaxSlots)
    return Refuse(draft, CheckRange("slots", slots, 0, kMaxSlots));
  if (!draft.request.baseline.empty())
    return Refuse(draft, Invalid("slots", "cannot be given beside baseline, which names one arm"));
  if (draft.batch.definition.experiment().sticky())
    return Refuse(
        draft,
        Invalid("slots", "cannot be given in a sticky experiment, where a visitor keeps one arm"));
  thread_local SlotDistribution distribution;
  distribution.arms.clear();
  draft.query.earlier_slot = &distribution;
  return Flow::kContinue;
}

// Moves the answer's arm into its next slot, and leaves eligible only the arms that can go beside
// it.
inline void FinishSlot(Draft& draft) {
  Answer& answer = draft.answer;
  if (answer.slot_storage.size() == answer.filled_slots) answer.slot_storage.emplace_back();
  answer.slot_storage[answer.filled_slots++] = static_cast<const Placement&>(answer);

  const Campaign& campaign = draft.batch.definition.campaign();
  const int served = answer.decision.arm;
  const int group = campaign.arm(served).group;
  answer.eligible.RemoveIf([&](int arm) {
    return arm == served || (group != Campaign::kNoGroup && campaign.arm(arm).group == group);
  });
  answer.SetArm(kNoArm, 0, v1::ChooseArmResponse::REASON_UNSPECIFIED);
  // Only the context is the request's. The swaps keep its memory, which the query points into.
  std::vector<uint16_t> context;
  context.swap(answer.decision.sections.context);
  answer.decision.sections.clear();
  context.resize(draft.query.context.size());
  context.swap(answer.decision.sections.context);
}

}  // namespace banditd
