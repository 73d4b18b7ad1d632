#pragma once

#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "server/engine/commit/feedback_event.h"
#include "server/engine/commit/transaction.h"

namespace banditd {

// How far one replica's clock may be from another's. It is several times the few seconds that
// docs/production.md allows. Bitmaps outlive their windows by this, so that a replica whose clock
// is fast closes none early.
inline constexpr Millis kMaxClockSkew = 15 * kSecond;

// Returns the uids in the valid events.
absl::flat_hash_set<uint64_t> ExperimentsOf(std::span<const FeedbackEvent> events);

// Wakes the events' experiments. That can be slow, so it is done before the store is locked.
void WakeExperiments(Registry& registry, std::span<const FeedbackEvent> events);

// Counts each valid event exactly once. An event sets a dedup bit for its decision, or changes its
// ledger, in the same commit that adds its sums. Of two that are the same, the earlier counts.
//
// It sets each event's result, which holds if the transaction commits, and returns their
// experiments.
absl::StatusOr<std::vector<ExperimentPtr>> CountFeedback(Transaction& transaction,
                                                         std::span<FeedbackEvent* const> events);

// Erases some of the bitmaps for whose decisions nothing can come after `horizon`. Returns whether
// there were any.
absl::StatusOr<bool> PurgeBitmaps(Transaction& transaction, Millis horizon);

}  // namespace banditd
