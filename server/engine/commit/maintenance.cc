#include "server/engine/commit/maintenance.h"

#include <algorithm>

#include "server/base/status_macros.h"
#include "server/engine/commit/feedback.h"
#include "server/engine/commit/own_changes.h"

namespace banditd {
namespace {

// A row is rewritten once it has been behind the log for this long. A longer wait would mean fewer
// writes, and more log to replay at start-up.
constexpr Millis kCheckpointAge = 10 * kSecond;
// At the default tick, this keeps up with 30,000 busy experiments.
constexpr size_t kMaxCheckpointsPerTick = 300;
// Purging takes the write lock, so an idle server does it only once a second.
constexpr int kTicksPerPurge = 10;

// The log is kept for this many ticks, 15 s by default, so that a replica which is briefly cut off
// need not reload. Counting ticks in place of time keeps it through an outage of the store.
constexpr size_t kLogRetentionTicks = 150;

bool MayNeedCommit(const Experiment& experiment) {
  return experiment.statistics().HasUncommitted() || experiment.CanTransition();
}

// What a renewal gives back goes with the counts, so it comes before they are collected.
absl::Status RenewAndCollect(Transaction& transaction, const ExperimentPtr& experiment) {
  if (experiment->has_budgets()) {
    const DeliverySums grants = experiment->RenewLeases(transaction.now());
    if (!grants.empty()) transaction.Delta(experiment).delivery += grants;
    RETURN_IF_ERROR(RecordUsedUpBudgets(transaction, *experiment->definition(), grants));
  }
  if (experiment->statistics().HasUncommitted()) transaction.Collect(experiment);
  return absl::OkStatus();
}

}  // namespace

absl::Status RotateKeys(Transaction& transaction) {
  Store::Head head = transaction.head();
  // A rotation drops keys by their age, and dates the new one.
  if (!head.keys.empty()) RETURN_IF_ERROR(transaction.clock().CheckTrusted());
  ASSIGN_OR_RETURN(stored::Keys keys, DecodeKeys(head.keys));
  ASSIGN_OR_RETURN(keys, Keyring::Rotate(std::move(keys), transaction.now()));
  head.keys = keys.SerializeAsString();
  return transaction.SetHead(std::move(head));
}

absl::Status Maintenance::Refresh() {
  return Transaction::Execute(store_, follower_, clock_, Store::Access::kRead,
                              [](Transaction&) { return absl::OkStatus(); });
}

absl::Status Maintenance::RenewLeases(std::span<const ExperimentPtr> experiments) {
  return Transaction::Execute(
      store_, follower_, clock_, Store::Access::kWrite, [&](Transaction& transaction) {
        for (const ExperimentPtr& experiment : experiments) {
          // Catching up may have deleted it, or replaced it with one that was read afresh.
          if (follower_.registry().FindByUid(experiment->uid()).value_or(nullptr) == experiment)
            RETURN_IF_ERROR(RenewAndCollect(transaction, experiment));
        }
        return absl::OkStatus();
      });
}

absl::Status Maintenance::Tick() {
  purging_ |= ++ticks_ % kTicksPerPurge == 0;
  if (HasWork()) {
    RETURN_IF_ERROR(
        Transaction::Execute(store_, follower_, clock_, Store::Access::kWrite,
                             [&](Transaction& transaction) { return Write(transaction); }));
  } else {
    RETURN_IF_ERROR(Refresh());
  }
  positions_.push_back(follower_.position());
  if (positions_.size() > kLogRetentionTicks) positions_.pop_front();
  return absl::OkStatus();
}

bool Maintenance::HasWork() {
  const Millis now = clock_.Now();
  const auto needs_commit = [&](const ExperimentPtr& experiment) {
    return experiment->statistics().HasUncommitted() || experiment->NextDefinition(now) != nullptr;
  };
  return purging_ || follower_.keyring().Get() == nullptr ||
         !follower_.CheckpointsDue(clock_.Steady() - kCheckpointAge, 1).empty() ||
         std::ranges::any_of(follower_.registry().Awake(MayNeedCommit), needs_commit);
}

absl::Status Maintenance::Write(Transaction& transaction) {
  if (transaction.head().keys.empty()) RETURN_IF_ERROR(RotateKeys(transaction));
  // The leases of an experiment with no requests are looked at as often as bitmaps are purged.
  const auto needs_work = [&](const Experiment& experiment) {
    return MayNeedCommit(experiment) || (experiment.has_budgets() && ticks_ % kTicksPerPurge == 0);
  };
  for (const ExperimentPtr& experiment : follower_.registry().Awake(needs_work)) {
    if (experiment->CanTransition())
      RETURN_IF_ERROR(WriteTransition(transaction, experiment).status());
    RETURN_IF_ERROR(RenewAndCollect(transaction, experiment));
  }
  RETURN_IF_ERROR(transaction.Checkpoint(
      follower_.CheckpointsDue(clock_.Steady() - kCheckpointAge, kMaxCheckpointsPerTick)));
  RETURN_IF_ERROR(transaction.FlushBitmaps(clock_.Steady() - kCheckpointAge));
  const std::optional<Millis> horizon = follower_.horizon().Advance(clock_);
  if (std::exchange(purging_, false) && horizon) {
    ASSIGN_OR_RETURN(purging_, PurgeBitmaps(transaction, *horizon));
  }
  if (follower_.horizon().NeedsRecord()) transaction.RequireRecord();

  if (positions_.size() < kLogRetentionTicks) return absl::OkStatus();
  const int64_t before = std::min(positions_.front(), follower_.FirstNeeded());
  if (before == std::exchange(truncated_before_, before)) return absl::OkStatus();
  return store_.TruncateLog(before);
}

}  // namespace banditd
