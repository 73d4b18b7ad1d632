#pragma once

#include <bit>

#include "server/engine/serving/stages/draft.h"

namespace banditd {

// Puts in the id the settings that its rewards will be counted under.
inline Flow RecordTerms(Draft& draft) {
  const Definition& definition = draft.batch.definition;
  if (!definition.has_terms()) return Flow::kContinue;
  Decision& decision = draft.answer.decision;
  Group group = Group::kPolicy;
  if (draft.answer.reason == v1::ChooseArmResponse::HOLDOUT)
    group = draft.request.baseline.empty() ? Group::kHoldout : Group::kBaseline;
  if (draft.answer.reason == v1::ChooseArmResponse::RETURNING) group = Group::kReturning;
  const bool had_coin = decision.running() && group != Group::kReturning;
  decision.sections.terms.push_back(
      {std::bit_cast<uint64_t>(had_coin ? definition.holdout_share() : 0),
       static_cast<uint32_t>(definition.retract_for() / kSecond),
       static_cast<uint8_t>(definition.record().known_metrics_size()), group});
  return Flow::kContinue;
}

}  // namespace banditd
