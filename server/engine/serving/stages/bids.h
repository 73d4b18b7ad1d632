#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "server/base/invalid.h"
#include "server/base/text.h"
#include "server/engine/definition/limits.h"
#include "server/engine/serving/stages/draft.h"

namespace banditd {

// Gives each eligible arm the request's bid, or else its stored one. Where there are neither, as
// with budgets alone, every arm bids 1.
inline Flow ReadOffers(Draft& draft) {
  const Definition& definition = draft.batch.definition;
  const Campaign& campaign = definition.campaign();

  // A table by arm number spares a search for each bid.
  thread_local std::vector<Offer> table;
  table.resize(std::max<size_t>(table.size(), definition.arm_count()));
  Offer* const offers = draft.offers = table.data();
  const double missing = draft.request.bids.empty() ? 1 : std::numeric_limits<double>::quiet_NaN();
  for (const int arm : draft.answer.eligible.arms()) {
    const double bid = campaign.arm(arm).bid.value_or(missing);
    offers[arm] = {bid, bid, 0};
  }
  for (const auto& [name, bid] : draft.request.bids) {
    if (!(bid >= 0 && bid <= kMaxBid))
      return Refuse(draft, CheckRange(absl::StrCat("bids[", Quote(name), "]"), bid, 0, kMaxBid));
    if (const int arm = definition.FindActive(name); arm == kNoArm) {
      ++draft.skipped_names;
    } else {
      offers[arm] = {bid, bid, 0};
    }
  }
  return Flow::kContinue;
}

inline Flow ReadBids(Draft& draft) {
  const Definition& definition = draft.batch.definition;
  const bool has_offers = !draft.request.bids.empty() || draft.batch.budgets != nullptr ||
                          (definition.has_campaign() && definition.campaign().has_bids());
  return has_offers ? ReadOffers(draft) : Flow::kContinue;
}

// Calls `visit(arm, weight)` for a few of `arms`, so that the weights are unbiased and add up to
// their number.
template <typename Visit>
void VisitSample(std::span<const int> arms, Random& random, Visit visit) {
  constexpr size_t kMaxSampled = 4;
  const size_t count = std::min(arms.size(), kMaxSampled);
  const size_t first = count < arms.size() ? UniformIndex(random, arms.size()) : 0;
  for (size_t i = 0; i < count; ++i)
    visit(arms[(first + i) % arms.size()],
          static_cast<double>(arms.size()) / static_cast<double>(count));
}

// An eligibility rule: in a request that has bids, an arm with none is not served. It also samples
// the bids, for the report.
inline Flow KeepArmsWithBids(Draft& draft) {
  if (draft.request.bids.empty()) return Flow::kContinue;
  EligibleArms& eligible = draft.answer.eligible;
  const auto has_no_bid = [&](int arm) { return std::isnan(draft.offers[arm].bid); };
  DecisionCounter& counter = draft.batch.counter;
  const int day = draft.batch.Today();
  if (std::ranges::any_of(eligible.arms(), has_no_bid)) {
    thread_local std::vector<int> dropped;
    dropped.clear();
    std::ranges::copy_if(eligible.arms(), std::back_inserter(dropped), has_no_bid);
    VisitSample(dropped, draft.batch.random,
                [&](int arm, double weight) { counter.Deliver(arm, day, {.unbid = weight}); });
    eligible.RemoveIf(has_no_bid);
  }
  if (eligible.arms().empty()) return Flow::kContinue;
  const int arm = eligible.arms()[UniformIndex(draft.batch.random, eligible.arms().size())];
  counter.Deliver(arm, day, {.quotes = 1, .quoted = draft.offers[arm].bid});
  return Flow::kContinue;
}

}  // namespace banditd
