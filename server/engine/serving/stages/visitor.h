#pragma once

#include <algorithm>
#include <vector>

#include "server/engine/serving/stages/draft.h"

namespace banditd {

// Opens the request's visitor string, and forgets the views that no cap looks back to.
inline Flow ReadVisitor(Draft& draft) {
  const Definition& definition = draft.batch.definition;
  if (!definition.campaign().has_visitors()) return Flow::kContinue;
  Visitor& visitor = draft.answer.visitor;
  visitor = draft.batch.keyring == nullptr
                ? Visitor()
                : Visitor::Open(*draft.batch.keyring, definition, draft.request.visitor);
  std::erase_if(visitor.views, [&](const Visitor::View& view) {
    return view.arm < definition.arm_count() &&
           view.time + definition.campaign().arm(view.arm).cap_period <= draft.batch.now;
  });
  if (!definition.experiment().sticky()) visitor.sticky = {};
  draft.answer.has_visitor = true;
  return Flow::kContinue;
}

// An eligibility rule: a visitor gets no arm whose frequency cap they have reached.
inline Flow KeepArmsUnderCaps(Draft& draft) {
  const Definition& definition = draft.batch.definition;
  if (!definition.campaign().has_caps() || draft.answer.visitor.views.empty())
    return Flow::kContinue;
  SumMap<int, int> counts;
  for (const Visitor::View& view : draft.answer.visitor.views) ++counts[view.arm];
  draft.answer.eligible.RemoveIf([&](int arm) {
    const int limit = definition.campaign().arm(arm).cap_limit;
    return limit > 0 && counts.Get(arm) >= limit;
  });
  return Flow::kContinue;
}

// Gives a returning visitor of a sticky experiment their arm. A pause and a stop come first: they
// serve the fallback or the winner, if that is another arm and is eligible.
inline Flow ServeReturningVisitor(Draft& draft) {
  if (!draft.answer.has_visitor) return Flow::kContinue;
  const Visitor::Sticky& sticky = draft.answer.visitor.sticky;
  const auto is_eligible = [&](int arm) {
    return std::ranges::binary_search(draft.query.arms, arm);
  };
  if (!is_eligible(sticky.arm)) return Flow::kContinue;
  const v1::Experiment::State state = draft.batch.definition.state();
  const int imposed = draft.batch.snapshot.ImposedArm(state);
  if (state != v1::Experiment::RUNNING && imposed != sticky.arm && is_eligible(imposed))
    return Flow::kContinue;
  const bool same_id = draft.batch.now < sticky.same_id_until;
  draft.answer.SetArm(sticky.arm, same_id ? sticky.probability : 1,
                      v1::ChooseArmResponse::RETURNING);
  draft.answer.is_decision = !same_id;
  return same_id ? Flow::kStop : Flow::kContinue;
}

// Adds the answer's arm to its visitor. The fallback of a pause does not displace their own arm.
inline void RecordView(Draft& draft) {
  Answer& answer = draft.answer;
  if (!answer.has_visitor || !answer.has_arm()) return;
  const Definition& definition = draft.batch.definition;
  const int arm = answer.decision.arm;
  if (definition.campaign().arm(arm).cap_limit > 0)
    answer.visitor.views.push_back({arm, draft.batch.now});
  // Half of the window is left for the reward of the last view that has this id.
  if (definition.experiment().sticky() && answer.is_decision &&
      answer.reason != v1::ChooseArmResponse::FALLBACK)
    answer.visitor.sticky = {arm, draft.batch.now + definition.window() / 2, answer.probability};
}

}  // namespace banditd
