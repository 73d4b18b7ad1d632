#pragma once

#include "server/engine/serving/stages/draft.h"

namespace banditd {

// An eligibility rule: an arm is served only from its start until its end.
inline Flow KeepArmsInDates(Draft& draft) {
  const Campaign& campaign = draft.batch.definition.campaign();
  if (campaign.has_dates())
    draft.answer.eligible.RemoveIf(
        [&](int arm) { return !campaign.arm(arm).InDates(draft.batch.now); });
  return Flow::kContinue;
}

}  // namespace banditd
