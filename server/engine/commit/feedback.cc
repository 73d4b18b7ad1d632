#include "server/engine/commit/feedback.h"

#include <algorithm>
#include <bit>

#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "server/base/status_macros.h"

namespace banditd {
namespace {

// A decision's two dedup bits.
constexpr uint32_t kShown = 1;
constexpr uint32_t kRewarded = 2;

// Bitmaps outlive their windows by this, so that a replica whose clock is fast closes none early.
// It is several times the few seconds by which docs/production.md lets clocks differ.
constexpr Millis kMaxClockSkew = 15 * kSecond;

// Deadlines are rounded up to about a second, or a 64th of the window, so that many decisions share
// a bitmap even where traffic is light. This is part of the store format.
Store::BitmapKey KeyOf(const Decision& decision) {
  const auto width =
      static_cast<Millis>(std::bit_floor<uint64_t>(std::max<Millis>(1024, decision.window / 64)));
  return {(decision.deadline() | (width - 1)) + 1, static_cast<int64_t>(decision.process),
          static_cast<int64_t>(decision.counter / kDecisionsPerBitmap)};
}

// An experiment that has events in this transaction.
struct Target {
  ExperimentPtr experiment;
  DefinitionPtr definition;
};

// An event that is valid and within its window.
struct AdmittedEvent {
  // The index of its bitmap's key among the transaction's.
  size_t key_index;
  FeedbackEvent* event;
  const Target* target;
  double value;
};

class FeedbackCounter {
 public:
  explicit FeedbackCounter(Transaction& transaction) : transaction_(transaction) {}

  absl::Status CountAll(std::span<FeedbackEvent* const> events) {
    for (FeedbackEvent* event : events) {
      if (!event->is_valid()) continue;
      if (absl::Status status = Admit(*event); !status.ok()) event->result = std::move(status);
    }
    // With a time of 0, this flushes only what the memory limit requires.
    RETURN_IF_ERROR(transaction_.FlushBitmaps(0));
    ASSIGN_OR_RETURN(const DedupCache* dedup, transaction_.LoadBitmaps(keys_));
    std::vector<const DedupBitmap*> known;
    known.reserve(keys_.size());
    for (const Store::BitmapKey& key : keys_) known.push_back(dedup->Get(key));
    std::vector<DedupBitmap> added(keys_.size());
    for (const AdmittedEvent& entry : admitted_) {
      if (const DedupBitmap* bits = known[entry.key_index]) {
        entry.event->result = Count(entry, *bits, added[entry.key_index]);
      } else {
        entry.event->result = absl::DataLossError(
            "the store's record of whether this decision has counted is damaged");
      }
    }
    for (size_t i = 0; i < keys_.size(); ++i) {
      if (!added[i].empty()) transaction_.SetBits(keys_[i], added[i]);
    }
    return absl::OkStatus();
  }

  std::vector<ExperimentPtr> Experiments() const {
    std::vector<ExperimentPtr> experiments;
    for (const auto& [uid, target] : targets_) {
      if (target.experiment != nullptr) experiments.push_back(target.experiment);
    }
    return experiments;
  }

 private:
  // Checks an event against its experiment. One that passes goes into `admitted_`, unless it has
  // expired.
  absl::Status Admit(FeedbackEvent& event) {
    const Decision& decision = event.decision;
    Target& target = targets_[decision.uid];
    if (target.experiment == nullptr) {
      ASSIGN_OR_RETURN(target.experiment, transaction_.registry().FindByUid(decision.uid));
      target.definition = target.experiment->definition();
    }
    RETURN_IF_ERROR(FitToDefinition(*target.definition, event.decision));
    const bool is_reward = event.kind == FeedbackEvent::Kind::kReward;
    double value = 0;
    if (is_reward) {
      ASSIGN_OR_RETURN(value, RewardValue(target.definition->experiment().reward(), event.reward));
    }
    // The clock may have been put right since the event was queued.
    event.received = std::min(event.received, transaction_.clock().Now());
    const Store::BitmapKey key = KeyOf(decision);
    if (event.received > decision.deadline() || key.closes < transaction_.head().closed_before) {
      if (transaction_.clock().InDoubt())
        return absl::UnavailableError("this server's clock is in doubt; try again later");
      event.result = v1::EXPIRED;
      if (is_reward) ++transaction_.Delta(target.experiment).expired_rewards;
    } else {
      const auto [indexed, inserted] = key_indexes_.try_emplace(key, keys_.size());
      if (inserted) keys_.push_back(key);
      admitted_.push_back({indexed->second, &event, &target, value});
    }
    return absl::OkStatus();
  }

  // `known` has its bitmap's committed bits, and `added` those that this transaction has set.
  v1::Outcome Count(const AdmittedEvent& entry, const DedupBitmap& known, DedupBitmap& added) {
    const FeedbackEvent& event = *entry.event;
    const auto offset = static_cast<int>(event.decision.counter % kDecisionsPerBitmap);
    const int word = offset / DedupWord::kDecisions;
    const int shift = offset % DedupWord::kDecisions * 2;
    // A reward also says that the decision was shown.
    const uint32_t wanted =
        event.kind == FeedbackEvent::Kind::kReward ? kShown | kRewarded : kShown;
    const uint32_t new_bits = wanted & ~((known.Get(word).bits | added.Get(word).bits) >> shift);
    if (new_bits == 0) return v1::DUPLICATE;
    added[word] += {new_bits << shift};

    Statistics& delta = transaction_.Delta(entry.target->experiment);
    entry.target->experiment->statistics().AlignToCommittedPeriod(event.decision.time, delta);
    if ((new_bits & kShown) != 0) CountImpression(*entry.target->definition, event.decision, delta);
    if ((new_bits & kRewarded) != 0) {
      CountReward(*entry.target->definition, event.decision, entry.value, event.received, delta);
    }
    return v1::APPLIED;
  }

  Transaction& transaction_;
  absl::node_hash_map<uint64_t, Target> targets_;
  std::vector<AdmittedEvent> admitted_;
  std::vector<Store::BitmapKey> keys_;
  absl::flat_hash_map<Store::BitmapKey, size_t> key_indexes_;
};

}  // namespace

absl::flat_hash_set<uint64_t> ExperimentsOf(std::span<const FeedbackEvent> events) {
  absl::flat_hash_set<uint64_t> uids;
  for (const FeedbackEvent& event : events) {
    if (event.is_valid()) uids.insert(event.decision.uid);
  }
  return uids;
}

void WakeExperiments(Registry& registry, std::span<const FeedbackEvent> events) {
  for (const uint64_t uid : ExperimentsOf(events)) registry.FindByUid(uid).IgnoreError();
}

absl::StatusOr<std::vector<ExperimentPtr>> CountFeedback(Transaction& transaction,
                                                         std::span<FeedbackEvent* const> events) {
  // DUPLICATE is a promise too, and rests on records that may not be durable yet.
  transaction.RequireRecord();
  FeedbackCounter counter(transaction);
  RETURN_IF_ERROR(counter.CountAll(events));
  return counter.Experiments();
}

absl::StatusOr<bool> PurgeBitmaps(Transaction& transaction, Millis horizon) {
  ASSIGN_OR_RETURN(const Millis closed, transaction.store().PurgeBitmaps(horizon - kMaxClockSkew));
  if (closed == 0) return false;
  Store::Head head = transaction.head();
  head.closed_before = std::max(head.closed_before, closed + 1);
  RETURN_IF_ERROR(transaction.SetHead(std::move(head)));
  return true;
}

}  // namespace banditd
