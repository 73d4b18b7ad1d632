#include "server/engine/serving/registry.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/decode_definition.h"
#include "server/engine/definition/limits.h"
#include "server/engine/definition/stopping.h"
#include "server/engine/serving/statistics_codec.h"

namespace banditd {
namespace {

// At the default tick, each experiment that is awake is checked every 10 s.
constexpr int kCallsBetweenIdleChecks = 100;
// This keeps up even if every experiment is awake.
constexpr size_t kMaxIdleChecksPerCall = kMaxExperiments / kCallsBetweenIdleChecks;

absl::Status Damaged() { return absl::DataLossError("the store holds a damaged experiment"); }

}  // namespace

Registry::Partition& Registry::PartitionOf(absl::string_view name) {
  // The map uses the hash's low bits.
  return partitions_[(absl::Hash<absl::string_view>()(name) >> 40) % partitions_.size()];
}

ExperimentPtr Registry::FindAwake(absl::string_view name) {
  Partition& partition = PartitionOf(name);
  const ReaderLock lock(partition.mutex);
  const auto found = partition.awake.find(name);
  return found == partition.awake.end() ? nullptr : found->second;
}

PlanSize Registry::SleepingSize(absl::string_view name) const {
  const Lock lock(mutex_);
  const auto found = entries_.find(name);
  return found == entries_.end() ? PlanSize::kSmall : found->second.sleeping_size;
}

PlanSize Registry::SleepingSize(uint64_t uid) const {
  const Lock lock(mutex_);
  const auto found = by_uid_.find(uid);
  return found == by_uid_.end() ? PlanSize::kSmall : found->second->second.sleeping_size;
}

void Registry::SetSleepingSize(Entry& entry, PlanSize size) {
  if (entry.sleeping_size != PlanSize::kSmall) --large_sleepers_;
  if (size != PlanSize::kSmall) ++large_sleepers_;
  entry.sleeping_size = size;
}

absl::StatusOr<ExperimentPtr> Registry::Find(absl::string_view name) {
  if (ExperimentPtr awake = FindAwake(name)) return awake;
  Lock lock(mutex_);
  const auto entry = entries_.find(name);
  if (entry == entries_.end())
    return absl::NotFoundError(absl::StrCat("no experiment is named ", Quote(name)));
  const uint64_t uid = entry->second.uid;
  lock.unlock();
  return FindByUid(uid);
}

absl::StatusOr<ExperimentPtr> Registry::FindByUid(uint64_t uid) {
  // Decoding may be slow, so it is done unlocked and then checked to be current.
  std::shared_ptr<const SerializedExperiment> serialized;
  for (ExperimentPtr woken;;) {
    {
      const Lock lock(mutex_);
      if (const auto awake = awake_.find(uid); awake != awake_.end()) return awake->second;
      const auto found = by_uid_.find(uid);
      if (found == by_uid_.end()) return absl::NotFoundError("the experiment has been deleted");
      if (found->second->second.serialized == serialized) {
        Install(found->second, woken);
        return woken;
      }
      serialized = found->second->second.serialized;
    }
    ASSIGN_OR_RETURN(woken, serialized->Decode());
  }
}

void Registry::Install(Entries::iterator entry, const ExperimentPtr& experiment) {
  entry->second.serialized = nullptr;
  SetSleepingSize(entry->second, PlanSize::kSmall);
  awake_.emplace(entry->second.uid, experiment);
  idle_checks_.push_back({experiment, sleep_calls_ + kCallsBetweenIdleChecks});
  Partition& partition = PartitionOf(entry->first);
  const WriterLock lock(partition.mutex);
  partition.awake.emplace(entry->first, experiment);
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

size_t Registry::CountAwake() const {
  const Lock lock(mutex_);
  return awake_.size();
}

std::vector<ExperimentPtr> Registry::Awake(
    absl::FunctionRef<bool(const Experiment&)> wanted) const {
  const Lock lock(mutex_);
  std::vector<ExperimentPtr> experiments;
  for (const auto& [uid, experiment] : awake_) {
    if (wanted(*experiment)) experiments.push_back(experiment);
  }
  return experiments;
}

absl::StatusOr<DefinitionPtr> Registry::NextByName(absl::string_view after, absl::string_view part,
                                                   Millis now) {
  Entry entry{};
  ExperimentPtr awake;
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
    if (entry.serialized == nullptr) awake = awake_.at(entry.uid);
  }
  if (awake == nullptr) {
    ASSIGN_OR_RETURN(DefinitionPtr definition, DecodeDefinition(entry.serialized->definition));
    if (!CanTransitionWithoutTraffic(definition->experiment())) return definition;
    awake = FindByUid(entry.uid).value_or(nullptr);
    if (awake == nullptr) return definition;
  }
  awake->PlanTransition(now);
  return awake->EffectiveDefinition(now);
}

absl::Status Registry::Add(SerializedExperiment serialized) {
  const Lock lock(mutex_);
  return AddLocked(std::move(serialized));
}

absl::Status Registry::AddLocked(SerializedExperiment serialized) {
  stored::Definition record;
  if (!record.ParseFromString(serialized.definition)) return Damaged();
  const auto [entry, inserted] = entries_.emplace(
      record.experiment().name(),
      Entry{record.uid(), std::make_shared<const SerializedExperiment>(std::move(serialized))});
  if (!inserted) return Damaged();
  SetSleepingSize(entry->second, PlanSizeOf(record.experiment()));
  by_uid_.emplace(record.uid(), entry);
  return absl::OkStatus();
}

void Registry::Remove(uint64_t uid) {
  const Lock lock(mutex_);
  if (const auto found = by_uid_.find(uid); found != by_uid_.end()) RemoveLocked(found->second);
}

void Registry::RemoveLocked(Entries::iterator entry) {
  {
    Partition& partition = PartitionOf(entry->first);
    const WriterLock lock(partition.mutex);
    partition.awake.erase(entry->first);
  }
  SetSleepingSize(entry->second, PlanSize::kSmall);
  by_uid_.erase(entry->second.uid);
  awake_.erase(entry->second.uid);
  entries_.erase(entry);
}

absl::Status Registry::Replace(absl::flat_hash_map<uint64_t, SerializedExperiment> experiments,
                               bool forget_collected) {
  const Lock lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    const ExperimentPtr awake =
        entry->second.serialized == nullptr ? awake_.at(entry->second.uid) : nullptr;
    const auto stored = experiments.find(entry->second.uid);
    if (awake != nullptr && stored != experiments.end()) {
      ASSIGN_OR_RETURN(const DefinitionPtr definition, DecodeDefinition(stored->second.definition));
      // A store restored from a backup may lack arms that have decisions here.
      if (definition->arm_count() >= awake->definition()->arm_count()) {
        ASSIGN_OR_RETURN(Statistics statistics, DecodeStatistics(stored->second.statistics));
        awake->Restore(definition, std::move(statistics), forget_collected);
        experiments.erase(stored);
        continue;
      }
    }
    RemoveLocked(entry);
  }
  for (auto& [uid, serialized] : experiments) RETURN_IF_ERROR(AddLocked(std::move(serialized)));
  return absl::OkStatus();
}

std::vector<ExperimentPtr> Registry::FindIdle(Millis idle_since) {
  std::vector<ExperimentPtr> checked;
  {
    const Lock lock(mutex_);
    ++sleep_calls_;
    while (!idle_checks_.empty() && idle_checks_.front().call <= sleep_calls_ &&
           checked.size() < kMaxIdleChecksPerCall) {
      // The check of an experiment that has slept since it was queued ends here.
      if (ExperimentPtr experiment = idle_checks_.front().experiment.lock()) {
        idle_checks_.push_back({experiment, sleep_calls_ + kCallsBetweenIdleChecks});
        checked.push_back(std::move(experiment));
      }
      idle_checks_.pop_front();
    }
  }
  std::erase_if(checked, [&](const ExperimentPtr& experiment) {
    return !experiment->statistics().IsIdleSince(idle_since);
  });
  return checked;
}

void Registry::PutToSleep(const ExperimentPtr& experiment, Millis idle_since) {
  // Encoding may be slow, so it is done unlocked and then checked to be current.
  const int64_t version = experiment->statistics().version();
  const DefinitionPtr definition = experiment->definition();
  if (!experiment->statistics().IsIdleSince(idle_since)) return;
  auto serialized =
      std::make_shared<const SerializedExperiment>(SerializedExperiment::From(*experiment));

  const Lock lock(mutex_);
  const auto awake = awake_.find(experiment->uid());
  if (awake == awake_.end() || awake->second != experiment) return;
  const Entries::iterator entry = by_uid_.at(experiment->uid());
  Partition& partition = PartitionOf(entry->first);
  const WriterLock partition_lock(partition.mutex);
  // The registry holds two references, and the caller one. With both locks held only the planner
  // can take another, and it adds nothing to the statistics.
  if (experiment.use_count() > 3 || !experiment->statistics().IsIdleSince(idle_since) ||
      experiment->statistics().version() != version || experiment->definition() != definition)
    return;
  partition.awake.erase(entry->first);
  awake_.erase(awake);
  entry->second.serialized = std::move(serialized);
  SetSleepingSize(entry->second, definition->plan_size());
}

}  // namespace banditd
