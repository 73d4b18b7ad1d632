#pragma once

#include <bit>
#include <vector>

#include "server/engine/serving/stages/query.h"

namespace banditd {

// Drops each arm that is worth less on this request than its budgets' price. Serving nothing is
// then better, since the arm will earn more on another.
inline void KeepArmsWorthTheirPrice(Draft& draft) {
  draft.query.arms = draft.answer.eligible.arms();
  GatherOffers(draft);
  thread_local std::vector<double> values;
  values.resize(draft.query.arms.size());
  draft.batch.snapshot.plan().FillValues(draft.query, values);
  size_t i = 0;
  draft.answer.eligible.RemoveIf([&](int arm) {
    const double value = values[i++];
    return draft.offers[arm].offset < 0 && value < 0 && value != Plan::kNoMean;
  });
}

// An eligibility rule, and the last: an arm needs a lease on each of its budgets, and must not be
// too far ahead of its pace. It also puts the budgets' prices in the offers.
inline Flow KeepFundedArms(Draft& draft) {
  BudgetBatch* const budgets = draft.batch.budgets;
  if (budgets == nullptr) return Flow::kContinue;
  budgets->StartRequest();
  const double typical_value = draft.batch.snapshot.typical_value();
  bool has_price = false;
  draft.answer.eligible.RemoveIf([&](int arm) {
    const BudgetBatch::Price price = budgets->PriceOf(arm);
    draft.offers[arm].weight *= price.factor;
    draft.offers[arm].offset = price.offset * typical_value;
    has_price |= price.offset < 0 && !price.withheld;
    return price.withheld;
  });
  if (has_price) KeepArmsWorthTheirPrice(draft);
  return Flow::kContinue;
}

// Puts the bid in the id, and charges the decision to its arm's budgets.
inline Flow ChargeDecision(Draft& draft) {
  if (draft.offers == nullptr) return Flow::kContinue;
  Decision& decision = draft.answer.decision;
  const double bid = draft.offers[decision.arm].bid;
  const bool is_budgeted = !draft.batch.definition.campaign().arm(decision.arm).budgets.empty();
  decision.sections.billing.push_back({std::bit_cast<uint64_t>(bid),
                                       static_cast<uint32_t>(draft.batch.Today()),
                                       static_cast<uint8_t>(is_budgeted)});
  const Delivered delivered{.decisions = 1, .bids = bid};
  DecisionCounter& counter = draft.batch.counter;
  counter.Deliver(decision.arm, draft.batch.Today(), delivered);
  if (is_budgeted)
    counter.sums().delivery.AddRecent(decision.arm, draft.batch.Today(), decision.time, delivered);
  if (draft.batch.budgets != nullptr) draft.batch.budgets->Charge(decision.arm, bid);
  return Flow::kContinue;
}

}  // namespace banditd
