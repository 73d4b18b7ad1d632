#include "server/engine/commit/log_follower.h"

#include <algorithm>

#include "server/base/status_macros.h"
#include "server/engine/definition/decode_definition.h"
#include "server/engine/serving/statistics_codec.h"

namespace banditd {
namespace {

// A smaller checkpoint is written in about a millisecond.
constexpr size_t kLargeCheckpointBytes = size_t{256} << 10;
// A large one waits at most this much longer than others, which bounds the log that a starting
// server replays.
constexpr Millis kMaxCheckpointDelay = 300 * kSecond;

absl::Status LogHasGap() {
  return absl::DataLossError("the store's commit log lacks some records; restore a backup");
}

// A record may have a mutation for each of thousands of experiments, so it is put on an arena.
absl::Status WithRecord(const Store::LogEntry& entry,
                        absl::FunctionRef<absl::Status(stored::Record&)> use) {
  google::protobuf::Arena arena;
  stored::Record& record = *stored::Record::default_instance().New(&arena);
  if (record.ParseFromArray(entry.record.data(), static_cast<int>(entry.record.size())))
    return use(record);
  return absl::DataLossError("the store holds a damaged log record");
}

// Removes from the record at `position` all that the store's tables hold already, which leaves
// dedup bits and the traffic after each checkpoint. `checkpointed_at` has every experiment that
// still exists.
void DropWhatTablesHold(const absl::flat_hash_map<uint64_t, int64_t>& checkpointed_at,
                        int64_t position, stored::Record& record) {
  record.clear_checkpointed();
  for (stored::Record::Mutation& mutation : *record.mutable_mutations()) {
    mutation.clear_definition();
    const auto checkpoint = checkpointed_at.find(mutation.uid());
    if (checkpoint == checkpointed_at.end() || checkpoint->second >= position) mutation.Clear();
  }
}

}  // namespace

absl::Status LogFollower::Follow(Store& store, const Store::Head& head, Millis steady) {
  bool continues = false;
  if (loaded_) {
    RETURN_IF_ERROR(store.ReadLog(position_, [&](const Store::LogEntry& entry) {
      if (continues)
        return WithRecord(
            entry, [&](const stored::Record& record) { return Apply(entry, record, steady); });
      continues = entry.position == position_ && entry.stamp == stamp_;
      return absl::OkStatus();
    }));
  }
  if (!continues) RETURN_IF_ERROR(Reload(store, steady));
  return keyring_.Update(head.keys);
}

absl::Status LogFollower::Reload(Store& store, Millis steady) {
  loaded_ = false;
  checkpoints_ = {};
  lacking_time_zone_.clear();
  dedup_.Clear();
  absl::flat_hash_map<uint64_t, SerializedExperiment> experiments;
  absl::flat_hash_map<uint64_t, int64_t> checkpointed_at;
  RETURN_IF_ERROR(store.ReadExperiments([&](const Store::StoredExperiment& row) {
    using enum SerializedExperiment::Damage;
    experiments[row.uid] = {std::string(row.definition), std::string(row.statistics),
                            std::string(row.name),
                            row.definition_damaged   ? kDefinition
                            : row.checkpoint_damaged ? kStatistics
                                                     : kNone};
    checkpointed_at[row.uid] = row.position;
    return absl::OkStatus();
  }));

  // The traffic goes into copies, so that no experiment is woken and no reader sees its totals
  // fall.
  absl::flat_hash_map<uint64_t, Statistics> replayed;
  const auto add_to_copy = [&](uint64_t uid, Counts counts,
                               const Statistics* delta) -> absl::Status {
    SerializedExperiment& stored = experiments[uid];
    if (stored.damage == SerializedExperiment::Damage::kNone && !replayed.contains(uid)) {
      if (absl::StatusOr<Statistics> decoded = DecodeStatistics(stored.statistics); decoded.ok()) {
        replayed.emplace(uid, *std::move(decoded));
      } else {
        stored.damage = SerializedExperiment::Damage::kStatistics;
      }
    }
    const auto copy = replayed.find(uid);
    return copy == replayed.end() ? absl::OkStatus() : AddTraffic(counts, delta, copy->second);
  };
  bool has_entries = false;
  RETURN_IF_ERROR(store.ReadLog(-1, [&](const Store::LogEntry& entry) {
    if (std::exchange(has_entries, true) && entry.position != position_ + 1) return LogHasGap();
    return WithRecord(entry, [&](stored::Record& record) {
      DropWhatTablesHold(checkpointed_at, entry.position, record);
      return Replay(entry, record, steady, add_to_copy);
    });
  }));
  if (!has_entries) return LogHasGap();
  for (const auto& [uid, statistics] : replayed) {
    experiments[uid].statistics = EncodeStatistics(statistics);
  }
  registry_.Replace(std::move(experiments), commit_unknown_);
  redefined_ = registry_.Awake([](const Experiment&) { return true; });
  loaded_ = true;
  return absl::OkStatus();
}

absl::Status LogFollower::Apply(const Store::LogEntry& entry, const stored::Record& record,
                                Millis steady) {
  const bool own = record.writer() == writer_;
  if (own) commit_unknown_ = false;
  const auto add_to_experiment = [&](uint64_t uid, Counts counts,
                                     const Statistics* delta) -> absl::Status {
    ASSIGN_OR_RETURN(const ExperimentPtr experiment, FindUnlessDamaged(uid));
    if (experiment == nullptr) return absl::OkStatus();
    RETURN_IF_ERROR(experiment->statistics().Apply(counts, delta, own));
    if (own && delta != nullptr && !delta->delivery.accounts.empty())
      experiment->leases().Credit(delta->delivery);
    return absl::OkStatus();
  };
  loaded_ = false;  // After a failure part-way through a record, everything must be read again.
  if (entry.position != position_ + 1) return LogHasGap();
  RETURN_IF_ERROR(Replay(entry, record, steady, add_to_experiment));
  loaded_ = true;
  return absl::OkStatus();
}

absl::Status LogFollower::Replay(const Store::LogEntry& entry, const stored::Record& record,
                                 Millis steady, TrafficSink add_traffic) {
  for (const uint64_t uid : record.checkpointed()) {
    ASSIGN_OR_RETURN(const ExperimentPtr experiment, FindUnlessDamaged(uid));
    if (experiment != nullptr) experiment->statistics().ForgetHours();
    checkpoints_.Remove(uid);
  }
  for (const stored::Record::Mutation& mutation : record.mutations()) {
    if (!mutation.counts().empty() || !mutation.delta().empty()) {
      RETURN_IF_ERROR(ReplayTraffic(mutation, add_traffic));
      checkpoints_.Add({mutation.uid(), entry.position, steady});
    }
    if (!mutation.definition().empty()) RETURN_IF_ERROR(ReplayDefinition(mutation));
    if (mutation.deleted()) {
      registry_.Remove(mutation.uid());
      checkpoints_.Remove(mutation.uid());
      checkpoint_after_bytes_.erase(mutation.uid());
    }
  }
  RETURN_IF_ERROR(dedup_.Apply(record, entry.position, steady));
  horizon_.AddRecorded(record.purge_horizon());
  log_bytes_ += entry.record.size();
  position_ = entry.position;
  stamp_ = entry.stamp;
  return absl::OkStatus();
}

absl::Status LogFollower::ReplayTraffic(const stored::Record::Mutation& mutation,
                                        TrafficSink add_traffic) {
  const Counts counts(mutation.counts().data(), mutation.counts_size());
  if (mutation.delta().empty()) return add_traffic(mutation.uid(), counts, nullptr);
  ASSIGN_OR_RETURN(const Statistics delta, DecodeStatistics(mutation.delta(), {.is_delta = true}));
  return add_traffic(mutation.uid(), counts, &delta);
}

absl::Status LogFollower::ReplayDefinition(const stored::Record::Mutation& mutation) {
  if (!registry_.ContainsUid(mutation.uid())) {
    registry_.Add(mutation.uid(), {.definition = mutation.definition()});
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const ExperimentPtr experiment, FindUnlessDamaged(mutation.uid()));
  if (experiment == nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(const DefinitionPtr definition, DecodeDefinition(mutation.definition()));
  experiment->Redefine(definition);
  redefined_.push_back(experiment);
  return absl::OkStatus();
}

absl::StatusOr<ExperimentPtr> LogFollower::FindUnlessDamaged(uint64_t uid) {
  absl::StatusOr<ExperimentPtr> experiment = registry_.FindByUid(uid);
  if (!absl::IsDataLoss(experiment.status())) return experiment;
  // The log must keep a sound experiment's traffic until some server can checkpoint it.
  if (registry_.LacksTimeZone(uid)) {
    lacking_time_zone_.insert(uid);
  } else {
    checkpoints_.Remove(uid);
  }
  return nullptr;
}

void LogFollower::NoteCheckpointSize(uint64_t uid, size_t bytes) {
  if (bytes >= kLargeCheckpointBytes) checkpoint_after_bytes_[uid] = log_bytes_ + bytes;
}

std::vector<uint64_t> LogFollower::CheckpointsDue(Millis time, size_t limit) const {
  std::vector<uint64_t> due;
  for (const auto& dirty : checkpoints_.rows()) {
    if (dirty.since >= time || due.size() == limit) break;
    if (lacking_time_zone_.contains(dirty.key)) continue;
    const auto after = checkpoint_after_bytes_.find(dirty.key);
    if (after == checkpoint_after_bytes_.end() || after->second <= log_bytes_ ||
        dirty.since < time - kMaxCheckpointDelay)
      due.push_back(dirty.key);
  }
  return due;
}

int64_t LogFollower::FirstNeeded() const {
  return std::min({position_, checkpoints_.FirstNeeded(), dedup_.FirstNeeded()});
}

}  // namespace banditd
