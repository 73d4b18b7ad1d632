#include "server/engine/transaction.h"

#include <deque>

#include "absl/cleanup/cleanup.h"
#include "server/engine/statistics_codec.h"
#include "server/engine/status_macros.h"
#include "server/engine/totals.h"

namespace banditd {
namespace {

constexpr size_t kMostCheckpointBytes = size_t{1} << 20;

}  // namespace

absl::Status Transaction::Run(Store& store, Mirror& mirror, Millis now,
                              absl::FunctionRef<absl::Status(Transaction&)> body) {
  const absl::Cleanup rollback = [&] { store.Rollback(); };
  ASSIGN_OR_RETURN(Store::Head head, store.Begin(Store::Access::kWrite));
  // If an earlier commit's result was unknown, this finds it in the log or shows that it failed.
  RETURN_IF_ERROR(mirror.Follow(store, head, now));
  mirror.Resolve();
  Transaction transaction(store, mirror, std::move(head), now);
  RETURN_IF_ERROR(body(transaction));
  return transaction.Commit();
}

absl::Status Transaction::SetHead(Store::Head head) {
  head_ = std::move(head);
  return store_.WriteHead(head_);
}

Statistics& Transaction::Delta(const ExperimentPtr& experiment) {
  const auto [place, fresh] = deltas_.try_emplace(experiment);
  if (fresh) place->second = experiment->Drain();
  return place->second;
}

absl::Status Transaction::Define(const Definition& definition) {
  stored::Record::Change& change = *record_.add_changes();
  change.set_uid(definition.uid());
  change.set_definition(definition.record().SerializeAsString());
  return store_.WriteDefinition(definition.uid(), change.definition());
}

absl::Status Transaction::Delete(uint64_t uid) {
  stored::Record::Change& change = *record_.add_changes();
  change.set_uid(uid);
  change.set_deleted(true);
  return store_.EraseExperiment(uid);
}

absl::Status Transaction::Checkpoint(const std::vector<uint64_t>& uids) {
  std::deque<std::string> encoded;
  std::vector<Store::StoredExperiment> checkpoints;
  size_t bytes = 0;
  for (const uint64_t uid : uids) {
    if (bytes > kMostCheckpointBytes) break;
    ASSIGN_OR_RETURN(const ExperimentPtr experiment, registry().FindByUid(uid));
    Statistics statistics = experiment->committed();
    RETURN_IF_ERROR(StoreHours(store_, uid, std::exchange(statistics.hours, {}), now_));
    bytes += encoded.emplace_back(EncodeStatistics(statistics)).size();
    checkpoints.push_back({uid, {}, mirror_.position(), encoded.back()});
    record_.add_checkpointed(uid);
  }
  return store_.WriteCheckpoints(checkpoints);
}

absl::Status Transaction::Commit() {
  // Deltas go first, so that a new definition's plan is made from them.
  stored::Record record;
  for (auto& [experiment, delta] : deltas_) {
    stored::Record::Change& change = *record.add_changes();
    change.set_uid(experiment->definition()->uid());
    change.set_delta(EncodeStatistics(delta));
  }
  record.MergeFrom(record_);
  const bool is_empty = record.changes().empty() && record.checkpointed().empty();
  record.set_process(mirror_.process());
  const std::string bytes = record.SerializeAsString();
  const Store::LogEntry entry{mirror_.position() + 1, static_cast<int64_t>(SecureRandom()), bytes};

  if (!is_empty) {
    RETURN_IF_ERROR(store_.Append(entry));
    mirror_.AwaitCommit();
  }
  RETURN_IF_ERROR(store_.Commit());
  if (!is_empty) RETURN_IF_ERROR(mirror_.Apply(entry, now_));
  for (const auto& [experiment, delta] : deltas_) {
    // A slow plan is left to the ticks, which keep to a budget.
    if (delta.learned.Total().rewards > 0 && !experiment->definition()->plans_slowly())
      experiment->ReplanIfDue();
  }
  return mirror_.ApplyKeys(head_.keys);
}

}  // namespace banditd
