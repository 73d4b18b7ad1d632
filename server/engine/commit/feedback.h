#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "bandit/v1/allocator.pb.h"
#include "server/base/scope.h"
#include "server/engine/commit/transaction.h"
#include "server/engine/ids/decision.h"

namespace banditd {

// How far one replica's clock may be from another's. It is several times the few seconds that
// docs/production.md allows. Bitmaps outlive their windows by this, so that a replica whose clock
// is fast closes none early.
inline constexpr Millis kMaxClockSkew = 15 * kSecond;

// What a tracked click says of its browser, for the decision log. Each part is UTF-8.
struct ClickSource {
  std::string address;
  std::string forwarded_for;
  std::string user_agent;
};

// A caller's report that a decision was shown, that it earned a reward, or that it did not after
// all.
struct FeedbackEvent {
  enum class Kind { kImpression, kReward, kRetraction };

  // Whether no fault has been found in it so far.
  bool is_valid() const { return result.ok(); }

  Kind kind = Kind::kReward;
  Decision decision;
  std::optional<double> reward;
  // These are as in the request.
  std::string metric;
  std::string event_id;
  Millis received = 0;
  // It may be null. It lasts until the event has been answered.
  const ClickSource* source = nullptr;
  // So may this, which is what its sender may touch.
  const Scope* scope = nullptr;
  // How many ordinary events it counts as in the queue, since a long request takes more memory.
  size_t queue_cost = 1;

  absl::StatusOr<v1::Outcome> result = v1::OUTCOME_UNSPECIFIED;
};

// Is given a call's events once each has its result.
using FeedbackCallback = std::function<void(std::vector<FeedbackEvent>&)>;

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
