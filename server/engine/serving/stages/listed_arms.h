#pragma once

#include "server/engine/serving/stages/draft.h"

namespace banditd {

// An eligibility rule: if the request lists arms, it can be given no others.
inline Flow KeepListedArms(Draft& draft) {
  if (draft.request.has_eligible)
    draft.skipped_names += draft.answer.eligible.KeepListed(draft.request.eligible);
  return Flow::kContinue;
}

}  // namespace banditd
