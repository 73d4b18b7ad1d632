#pragma once

#include <vector>

#include "server/engine/serving/stages/draft.h"

namespace banditd {

// Gives the query its eligible arms' weights and offsets. Equal bids rank arms as no bids do, so
// they are left out, which keeps a query plain.
inline void GatherOffers(Draft& draft) {
  const Campaign& campaign = draft.batch.definition.campaign();
  Query& query = draft.query;
  query.has_fixed_bids = draft.request.bids.empty() && !campaign.has_pacing();
  if (query.has_fixed_bids && !campaign.has_unequal_bids()) return;
  thread_local std::vector<double> values;
  const size_t count = query.arms.size();
  values.resize(2 * count);
  for (size_t i = 0; i < count; ++i) {
    values[i] = draft.offers[query.arms[i]].weight;
    values[count + i] = draft.offers[query.arms[i]].offset;
  }
  query.bids = std::span(values).first(count);
  if (campaign.has_pacing()) query.offsets = std::span(values).last(count);
}

inline Flow CountSkippedNames(Draft& draft) {
  if (draft.skipped_names > 0) draft.batch.counter.sums().skipped_names += draft.skipped_names;
  return Flow::kContinue;
}

// Completes the query of a valid request, or of its next slot. One with no eligible arm ends here,
// and is not a decision.
inline Flow CompleteQuery(Draft& draft) {
  const EligibleArms& eligible = draft.answer.eligible;
  draft.query.arms = eligible.arms();
  if (draft.offers != nullptr) GatherOffers(draft);
  draft.query.has_all_active = eligible.has_all_active();
  draft.query.plain = draft.query.bids.empty() && draft.query.has_all_active;
  // This last dimension is learned from, but not predicted with.
  if (!draft.query.context.empty() && eligible.arms().size() == 1 && !eligible.has_all_active())
    draft.answer.decision.sections.context.push_back(
        draft.batch.snapshot.features().alone_dimension());
  return draft.query.arms.empty() ? Flow::kStop : Flow::kContinue;
}

}  // namespace banditd
