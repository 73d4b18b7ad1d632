#include "server/engine/commit/transaction.h"

#include <spdlog/spdlog.h>

#include <deque>

#include "absl/cleanup/cleanup.h"
#include "server/base/proto_time.h"
#include "server/base/secure_random.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/commit/totals.h"
#include "server/engine/serving/statistics_codec.h"

namespace banditd {
namespace {

// Writing this much takes a small part of a tick. The rest waits for the next.
constexpr size_t kMaxCheckpointBytes = size_t{1} << 20;
// A slower answer says too little of the database's clock.
constexpr Millis kMaxClockReadingAge = kSecond;
// This bounds the million changes that are kept to about a gigabyte.
constexpr size_t kMaxDetailBytes = 1000;

}  // namespace

absl::Status Transaction::Execute(Store& store, LogFollower& follower, Clock& clock,
                                  Store::Access access, TransactionBody body) {
  const absl::Cleanup rollback = [&] { store.Rollback(); };
  Transaction transaction(store, follower, clock);
  const Millis start = clock.Steady();
  ASSIGN_OR_RETURN(transaction.head_, store.Begin(access));
  if (clock.Steady() - start < kMaxClockReadingAge) clock.Check(transaction.head_.database_time);
  RETURN_IF_ERROR(follower.Follow(store, transaction.head_, clock.Steady()));
  if (access == Store::Access::kRead) return body(transaction);

  // If an earlier commit's result was unknown, the log has now shown whether it happened.
  follower.MarkCommitResolved();
  RETURN_IF_ERROR(body(transaction));
  return transaction.Commit();
}

absl::Status Transaction::SetHead(Store::Head head) {
  head_ = std::move(head);
  return store_.WriteHead(head_);
}

Transaction::PendingMutation& Transaction::MutationOf(uint64_t uid) {
  PendingMutation& pending = pending_[uid];
  if (pending.mutation == nullptr) (pending.mutation = record_.add_mutations())->set_uid(uid);
  return pending;
}

Transaction::PendingMutation& Transaction::CollectedMutationOf(const ExperimentPtr& experiment) {
  PendingMutation& pending = MutationOf(experiment->uid());
  if (std::exchange(pending.collected, true)) return pending;
  experiment->statistics().Collect([&](const UncommittedCounts& uncommitted) {
    pending.mutation->mutable_counts()->Add(uncommitted.counts.begin(), uncommitted.counts.end());
    if (uncommitted.sums != nullptr)
      pending.delta = std::make_unique<Statistics>(*uncommitted.sums);
  });
  return pending;
}

Statistics& Transaction::Delta(const ExperimentPtr& experiment) {
  PendingMutation& pending = CollectedMutationOf(experiment);
  if (pending.delta == nullptr) pending.delta = std::make_unique<Statistics>();
  return *pending.delta;
}

absl::StatusOr<const DedupCache*> Transaction::LoadBitmaps(std::span<const Store::BitmapKey> keys) {
  RETURN_IF_ERROR(follower_.dedup().Load(store_, keys, follower_.position(), clock_.Steady()));
  return &follower_.dedup();
}

absl::Status Transaction::WriteDefinition(const Definition& definition) {
  stored::Record::Mutation& mutation = *MutationOf(definition.uid()).mutation;
  mutation.set_definition(definition.record().SerializeAsString());
  if (!registry().ContainsUid(definition.uid())) {
    const Store::StoredExperiment empty{definition.uid()};
    RETURN_IF_ERROR(store_.WriteCheckpoints({&empty, 1}));
  }
  return store_.WriteDefinition(definition.uid(), definition.experiment().name(),
                                mutation.definition());
}

absl::Status Transaction::Delete(uint64_t uid) {
  MutationOf(uid).mutation->set_deleted(true);
  return store_.EraseExperiment(uid);
}

absl::Status Transaction::RecordChange(const std::optional<std::string>& caller,
                                       const std::string& action, const std::string& experiment,
                                       absl::string_view detail) {
  v1::Change change;
  *change.mutable_time() = ToTimestamp(now_);
  change.set_caller(caller.value_or(kServerCaller));
  change.set_action(action);
  change.set_experiment(experiment);
  change.set_detail(Shorten(detail, kMaxDetailBytes));
  // An operator's detail may hold URLs, which stay out of the log.
  log_lines_.push_back(
      absl::StrCat(action, " ", experiment,
                   caller ? " by " + Quote(*caller) : " by itself: " + change.detail()));
  return store_.AppendAudit({0, experiment, change.SerializeAsString()});
}

absl::Status Transaction::Checkpoint(const std::vector<uint64_t>& uids) {
  std::deque<std::string> encoded;
  std::vector<Store::StoredExperiment> checkpoints;
  size_t bytes = 0;
  for (const uint64_t uid : uids) {
    if (bytes > kMaxCheckpointBytes) break;
    ASSIGN_OR_RETURN(const ExperimentPtr experiment, follower_.FindUnlessDamaged(uid));
    if (experiment == nullptr) continue;
    HourlySums hours;
    experiment->statistics().WithCommitted([&](const Statistics& committed) {
      hours = committed.hours;
      bytes += encoded.emplace_back(EncodeCheckpoint(committed)).size();
    });
    RETURN_IF_ERROR(StoreHours(store_, uid, hours, follower_.horizon().time()));
    checkpoints.push_back({uid, {}, follower_.position(), encoded.back()});
    follower_.NoteCheckpointSize(uid, encoded.back().size());
    record_.add_checkpointed(uid);
  }
  return store_.WriteCheckpoints(checkpoints);
}

absl::Status Transaction::Commit() {
  for (const auto& [uid, pending] : pending_) {
    if (pending.delta != nullptr) pending.mutation->set_delta(EncodeStatistics(*pending.delta));
  }
  const bool is_empty = !needs_record_ && record_.mutations().empty() &&
                        record_.new_bits().empty() && record_.checkpointed().empty() &&
                        record_.flushed().empty();
  record_.set_writer(follower_.writer());
  record_.set_purge_horizon(follower_.horizon().time());
  const std::string bytes = record_.SerializeAsString();
  const Store::LogEntry entry{follower_.position() + 1, static_cast<int64_t>(SecureRandom()),
                              bytes};
  if (!is_empty) {
    RETURN_IF_ERROR(store_.Append(entry));
    follower_.MarkCommitUnknown();
  }
  RETURN_IF_ERROR(store_.Commit());
  for (const std::string& line : log_lines_) spdlog::info("{}", line);
  if (!is_empty) RETURN_IF_ERROR(follower_.Apply(entry, record_, clock_.Steady()));
  return follower_.keyring().Update(head_.keys);
}

}  // namespace banditd
