#pragma once

#include "server/engine/serving/stages/draft.h"

namespace banditd {

// Gives a preview its arm, and ends it before anything is counted.
inline Flow ServePreview(Draft& draft) {
  if (draft.request.preview.empty()) return Flow::kContinue;
  const absl::StatusOr<int> arm = draft.batch.definition.FindArm("preview", draft.request.preview);
  if (!arm.ok()) return Refuse(draft, arm.status());
  draft.answer.SetArm(*arm, 1, v1::ChooseArmResponse::PREVIEW);
  draft.answer.is_decision = false;
  return Flow::kStop;
}

}  // namespace banditd
