#include "server/engine/mirror.h"

#include "server/engine/statistics_codec.h"
#include "server/engine/status_macros.h"

namespace banditd {
namespace {

absl::StatusOr<stored::Record> DecodeRecord(absl::string_view bytes) {
  stored::Record record;
  if (record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return record;
  return absl::DataLossError("the store holds a damaged log record");
}

}  // namespace

std::shared_ptr<const Keyring> Mirror::keyring() const {
  const ReaderLock lock(keyring_mutex_);
  return keyring_;
}

absl::Status Mirror::Follow(Store& store, const Store::Head& head, Millis now) {
  bool joins = false;
  if (loaded_) {
    RETURN_IF_ERROR(store.ReadLog(position_, [&](const Store::LogEntry& entry) {
      if (joins) return Apply(entry, now);
      joins = entry.position == position_ && entry.stamp == stamp_;
      return absl::OkStatus();
    }));
  }
  if (!joins) RETURN_IF_ERROR(Reload(store, now));
  return ApplyKeys(head.keys);
}

absl::Status Mirror::Reload(Store& store, Millis now) {
  loaded_ = false;
  lags_.clear();
  lag_by_uid_.clear();
  absl::flat_hash_map<uint64_t, Registry::Packed> experiments;
  absl::flat_hash_map<uint64_t, int64_t> checkpointed_at;
  RETURN_IF_ERROR(store.ReadExperiments([&](const Store::StoredExperiment& row) {
    experiments[row.uid] = {std::string(row.definition), std::string(row.statistics)};
    checkpointed_at[row.uid] = row.position;
    return absl::OkStatus();
  }));

  // The definitions are current already, so only deltas are replayed.
  absl::flat_hash_map<uint64_t, Statistics> replayed;
  RETURN_IF_ERROR(store.ReadLog(-1, [&](const Store::LogEntry& entry) -> absl::Status {
    position_ = entry.position;
    stamp_ = entry.stamp;
    ASSIGN_OR_RETURN(const stored::Record record, DecodeRecord(entry.record));
    for (const stored::Record::Change& change : record.changes()) {
      const auto checkpoint = checkpointed_at.find(change.uid());
      if (change.delta().empty() || checkpoint == checkpointed_at.end() ||
          checkpoint->second >= entry.position) {
        continue;
      }
      const auto [place, fresh] = replayed.try_emplace(change.uid());
      if (fresh) {
        ASSIGN_OR_RETURN(place->second, DecodeStatistics(experiments[change.uid()].statistics));
        NoteLag({entry.position, now, change.uid()});
      }
      ASSIGN_OR_RETURN(const Statistics delta, DecodeStatistics(change.delta()));
      place->second += delta;
      place->second.history.Fold();
    }
    return absl::OkStatus();
  }));
  for (const auto& [uid, statistics] : replayed) {
    experiments[uid].statistics = EncodeStatistics(statistics);
  }
  RETURN_IF_ERROR(registry_.Replace(std::move(experiments), commit_unknown_));
  loaded_ = true;
  return absl::OkStatus();
}

absl::Status Mirror::Apply(const Store::LogEntry& entry, Millis now) {
  loaded_ = false;  // Until the whole record is in.
  ASSIGN_OR_RETURN(const stored::Record record, DecodeRecord(entry.record));
  const bool own = record.process() == process_;
  if (own) commit_unknown_ = false;
  for (const uint64_t uid : record.checkpointed()) {
    ASSIGN_OR_RETURN(const ExperimentPtr experiment, registry_.FindByUid(uid));
    experiment->ForgetHours();
    ClearLag(uid);
  }
  for (const stored::Record::Change& change : record.changes()) {
    RETURN_IF_ERROR(ApplyChange(change, own));
    if (!change.delta().empty()) NoteLag({entry.position, now, change.uid()});
  }
  position_ = entry.position;
  stamp_ = entry.stamp;
  loaded_ = true;
  return absl::OkStatus();
}

absl::Status Mirror::ApplyChange(const stored::Record::Change& change, bool own) {
  if (change.deleted()) {
    registry_.Remove(change.uid());
    ClearLag(change.uid());
    return absl::OkStatus();
  }
  if (!change.definition().empty() && !registry_.ContainsUid(change.uid())) {
    return registry_.Add({.definition = change.definition()});
  }
  ASSIGN_OR_RETURN(const ExperimentPtr experiment, registry_.FindByUid(change.uid()));
  if (!change.delta().empty()) {
    ASSIGN_OR_RETURN(const Statistics delta, DecodeStatistics(change.delta()));
    experiment->Apply(delta, own);
    if (stale_set_.insert(change.uid()).second) stale_.push_back(change.uid());
  }
  if (!change.definition().empty()) {
    ASSIGN_OR_RETURN(DefinitionPtr definition, DecodeDefinition(change.definition()));
    experiment->Redefine(std::move(definition));
  }
  return absl::OkStatus();
}

absl::Status Mirror::ApplyKeys(const std::string& keys) {
  if (keys == keys_ || keys.empty()) return absl::OkStatus();
  stored::Keys parsed;
  if (!parsed.ParseFromString(keys) || parsed.keys().empty()) {
    return absl::DataLossError("the store holds damaged keys");
  }
  keys_ = keys;
  const WriterLock lock(keyring_mutex_);
  keyring_ = std::make_shared<const Keyring>(parsed);
  return absl::OkStatus();
}

void Mirror::NoteLag(const Lag& lag) {
  const auto [place, fresh] = lag_by_uid_.try_emplace(lag.uid);
  if (fresh) place->second = lags_.insert(lag).first;
}

void Mirror::ClearLag(uint64_t uid) {
  if (const auto lag = lag_by_uid_.extract(uid)) lags_.erase(lag.mapped());
}

std::vector<uint64_t> Mirror::CheckpointsDue(Millis time, size_t most) const {
  std::vector<uint64_t> due;
  for (auto lag = lags_.begin(); lag != lags_.end() && lag->since < time && due.size() < most;
       ++lag) {
    due.push_back(lag->uid);
  }
  return due;
}

int64_t Mirror::FirstNeeded() const { return lags_.empty() ? position_ : lags_.begin()->position; }

void Mirror::ReplanStale(std::chrono::steady_clock::duration budget) {
  // One replan may take many budgets, and the calls that follow then make up for it.
  const auto end = std::chrono::steady_clock::now() + budget - overspent_;
  while (!stale_.empty() && std::chrono::steady_clock::now() < end) {
    const uint64_t uid = stale_.front();
    stale_.pop_front();
    stale_set_.erase(uid);
    if (const auto experiment = registry_.FindByUid(uid); experiment.ok()) (*experiment)->Replan();
  }
  overspent_ = std::max(std::chrono::steady_clock::now() - end, {});
}

}  // namespace banditd
