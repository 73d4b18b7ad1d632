#include "server/engine/registry.h"

#include <algorithm>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/engine/statistics_codec.h"
#include "server/engine/status_macros.h"
#include "server/engine/stopping.h"
#include "server/engine/text.h"

namespace banditd {
namespace {

constexpr int kMostSleepsAtOnce = 500;
constexpr int kGraceSweeps = 30;

int ShardsPerExperiment() {
  static const int shards =
      std::clamp<int>(static_cast<int>(std::thread::hardware_concurrency()), 1, 64);
  return shards;
}

absl::Status Damaged() { return absl::DataLossError("the store holds a damaged experiment"); }

}  // namespace

absl::StatusOr<DefinitionPtr> DecodeDefinition(absl::string_view bytes) {
  stored::Definition record;
  if (!record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      record.numbers_size() != record.experiment().arms_size()) {
    return Damaged();
  }
  return std::make_shared<const Definition>(std::move(record));
}

Registry::Shard& Registry::ShardOf(absl::string_view name) {
  // The map uses the hash's low bits.
  return shards_[(absl::Hash<absl::string_view>()(name) >> 40) % shards_.size()];
}

absl::StatusOr<ExperimentPtr> Registry::Find(absl::string_view name) {
  {
    Shard& shard = ShardOf(name);
    const ReaderLock lock(shard.mutex);
    if (const auto found = shard.awake.find(name); found != shard.awake.end()) return found->second;
  }
  Lock lock(mutex_);
  const auto entry = entries_.find(name);
  if (entry == entries_.end())
    return absl::NotFoundError(absl::StrCat("no experiment is named ", Quote(name)));
  const uint64_t uid = entry->second.uid;
  lock.unlock();
  return FindByUid(uid);
}

absl::StatusOr<ExperimentPtr> Registry::FindByUid(uint64_t uid) {
  // Waking makes a plan, which may be slow, so it is done unlocked and then checked to be current.
  std::shared_ptr<const Packed> packed;
  for (ExperimentPtr woken;;) {
    {
      const Lock lock(mutex_);
      const auto found = by_uid_.find(uid);
      if (found == by_uid_.end()) return absl::NotFoundError("the experiment has been deleted");
      const Entry& entry = found->second->second;
      if (entry.awake == nullptr && entry.packed == packed) Install(found->second, woken);
      if (entry.awake != nullptr) return entry.awake;
      packed = entry.packed;
    }
    ASSIGN_OR_RETURN(DefinitionPtr definition, DecodeDefinition(packed->definition));
    ASSIGN_OR_RETURN(Statistics statistics, DecodeStatistics(packed->statistics));
    woken = std::make_shared<Experiment>(std::move(definition), std::move(statistics),
                                         ShardsPerExperiment());
  }
}

void Registry::Install(Entries::iterator entry, ExperimentPtr experiment) {
  entry->second = {entry->second.uid, nullptr, std::move(experiment), kGraceSweeps};
  awake_.emplace(entry->second.uid, entry);
  Shard& shard = ShardOf(entry->first);
  const WriterLock lock(shard.mutex);
  shard.awake.emplace(entry->first, entry->second.awake);
}

bool Registry::Contains(absl::string_view name) const {
  const Lock lock(mutex_);
  return entries_.contains(name);
}

bool Registry::ContainsUid(uint64_t uid) const {
  const Lock lock(mutex_);
  return by_uid_.contains(uid);
}

size_t Registry::size() const {
  const Lock lock(mutex_);
  return entries_.size();
}

std::vector<ExperimentPtr> Registry::Awake() const {
  const Lock lock(mutex_);
  std::vector<ExperimentPtr> experiments;
  experiments.reserve(awake_.size());
  for (const auto& [uid, entry] : awake_) experiments.push_back(entry->second.awake);
  return experiments;
}

absl::StatusOr<DefinitionPtr> Registry::Next(absl::string_view after, absl::string_view part,
                                             Millis now) {
  Entry entry{};
  {
    const Lock lock(mutex_);
    const auto found =
        std::find_if(entries_.upper_bound(after), entries_.end(), [&](const auto& named) {
          return !std::ranges::search(named.first, part, {}, absl::ascii_tolower,
                                      absl::ascii_tolower)
                      .empty() ||
                 part.empty();
        });
    if (found == entries_.end()) return nullptr;
    entry = found->second;
  }
  if (entry.awake != nullptr) return entry.awake->Settled(now);
  ASSIGN_OR_RETURN(DefinitionPtr definition, DecodeDefinition(entry.packed->definition));
  if (!WaitsOnTime(definition->experiment())) return definition;
  const absl::StatusOr<ExperimentPtr> experiment = FindByUid(entry.uid);
  return experiment.ok() ? (*experiment)->Settled(now) : definition;
}

absl::Status Registry::Add(Packed packed) {
  const Lock lock(mutex_);
  return AddLocked(std::move(packed));
}

absl::Status Registry::AddLocked(Packed packed) {
  stored::Definition record;
  if (!record.ParseFromString(packed.definition)) return Damaged();
  const auto [entry, fresh] =
      entries_.emplace(record.experiment().name(),
                       Entry{record.uid(), std::make_shared<const Packed>(std::move(packed))});
  if (!fresh) return Damaged();
  by_uid_.emplace(record.uid(), entry);
  return absl::OkStatus();
}

void Registry::Remove(uint64_t uid) {
  const Lock lock(mutex_);
  if (const auto found = by_uid_.find(uid); found != by_uid_.end()) RemoveLocked(found->second);
}

void Registry::RemoveLocked(Entries::iterator entry) {
  {
    Shard& shard = ShardOf(entry->first);
    const WriterLock lock(shard.mutex);
    shard.awake.erase(entry->first);
  }
  by_uid_.erase(entry->second.uid);
  awake_.erase(entry->second.uid);
  entries_.erase(entry);
}

absl::Status Registry::Replace(absl::flat_hash_map<uint64_t, Packed> experiments,
                               bool forget_drained) {
  const Lock lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    const ExperimentPtr awake = entry->second.awake;
    const auto stored = experiments.find(entry->second.uid);
    if (awake != nullptr && stored != experiments.end()) {
      ASSIGN_OR_RETURN(DefinitionPtr definition, DecodeDefinition(stored->second.definition));
      // A store restored from a backup may lack arms that have decisions here.
      if (definition->arms() >= awake->definition()->arms()) {
        ASSIGN_OR_RETURN(Statistics statistics, DecodeStatistics(stored->second.statistics));
        awake->Restore(std::move(statistics), forget_drained);
        awake->Redefine(std::move(definition));
        experiments.erase(stored);
        continue;
      }
    }
    RemoveLocked(entry);
  }
  for (auto& [uid, packed] : experiments) RETURN_IF_ERROR(AddLocked(std::move(packed)));
  return absl::OkStatus();
}

void Registry::Sleep(Millis idle_since) {
  const Lock lock(mutex_);
  int left = kMostSleepsAtOnce;
  for (auto next = awake_.begin(); next != awake_.end() && left > 0;) {
    const auto place = next++;
    const std::string& name = place->second->first;
    auto& [uid, packed, awake, grace] = place->second->second;
    grace = std::max(grace - 1, 0);
    if (grace > 0 || !awake->IsIdleSince(idle_since)) continue;
    {
      // With both locks held nobody can take a new reference, beyond the entry's and the shard's.
      Shard& shard = ShardOf(name);
      const WriterLock shard_lock(shard.mutex);
      if (awake.use_count() > 2 || !awake->IsIdleSince(idle_since)) continue;
      shard.awake.erase(name);
    }
    packed = std::make_shared<const Packed>(Packed{
        awake->definition()->record().SerializeAsString(), EncodeStatistics(awake->committed())});
    awake = nullptr;
    awake_.erase(place);
    --left;
  }
}

}  // namespace banditd
