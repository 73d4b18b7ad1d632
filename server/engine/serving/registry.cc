#include "server/engine/serving/registry.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/decode_definition.h"
#include "server/engine/definition/limits.h"
#include "server/engine/definition/stopping.h"
#include "server/engine/definition/validation.h"
#include "server/engine/serving/statistics_codec.h"

namespace banditd {
namespace {

// At the default tick, each experiment that is awake is checked every 10 s.
constexpr int kCallsBetweenIdleChecks = 100;
// This keeps up even if every experiment is awake.
constexpr size_t kMaxIdleChecksPerCall = kMaxExperiments / kCallsBetweenIdleChecks;

// Listing this many holds the lock for about a tenth of a millisecond.
constexpr int kListedPerLock = 1000;

using Damage = SerializedExperiment::Damage;

uint64_t RevisionOf(const v1::Experiment& experiment) {
  return std::hash<std::string>()(experiment.etag());
}

absl::Status SetAsideError(absl::string_view name, Damage damage) {
  if (damage == Damage::kTimeZone) {
    return absl::DataLossError(
        absl::StrCat(Quote(name), " is set aside, as this machine lacks its time zone; nothing is ",
                     "lost, so install tzdata and restart the server"));
  }
  return absl::DataLossError(
      absl::StrCat(Quote(name), " is set aside, as the store's copy of its ",
                   damage == Damage::kDefinition ? "definition" : "statistics",
                   " is damaged; restore a backup, or delete it"));
}

// Gives an experiment that is awake its stored state. Returns false if that cannot be done.
bool Restore(Experiment& experiment, const SerializedExperiment& stored, bool forget_collected) {
  if (stored.damage != Damage::kNone) return false;
  const DefinitionPtr definition = DecodeDefinition(stored.definition).value_or(nullptr);
  // A store restored from a backup may lack arms that have decisions here.
  if (definition == nullptr || definition->arm_count() < experiment.definition()->arm_count())
    return false;
  auto statistics = DecodeStatistics(stored.statistics, StatisticsBounds::Of(*definition));
  if (!statistics.ok()) return false;
  experiment.Restore(definition, *std::move(statistics), forget_collected);
  return true;
}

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

void Registry::Prefetch(std::span<const absl::string_view> names) {
  for (const absl::string_view name : names) {
    Partition& partition = PartitionOf(name);
    const ReaderLock lock(partition.mutex);
    partition.awake.prefetch(name);
  }
  for (const absl::string_view name : names) {
    Partition& partition = PartitionOf(name);
    const ReaderLock lock(partition.mutex);
    if (const auto found = partition.awake.find(name); found != partition.awake.end())
      found->second->Prefetch();
  }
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

void Registry::SetSerialized(Entry& entry, std::shared_ptr<const SerializedExperiment> serialized,
                             const v1::Experiment* settings) {
  const PlanSize size = settings == nullptr ? PlanSize::kSmall : PlanSizeOf(*settings);
  entry.revision = settings == nullptr ? 0 : RevisionOf(*settings);
  entry.serialized = std::move(serialized);
  entry.sleep = ++sleeps_;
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
  ExperimentPtr woken;
  for (Damage found_damage = Damage::kNone;;) {
    {
      const Lock lock(mutex_);
      if (const auto awake = awake_.find(uid); awake != awake_.end()) return awake->second;
      const auto found = by_uid_.find(uid);
      if (found == by_uid_.end()) return absl::NotFoundError("the experiment has been deleted");
      const Entries::iterator entry = found->second;
      if (entry->second.serialized == serialized && woken != nullptr) {
        Install(entry, woken);
        return woken;
      }
      if (entry->second.serialized == serialized) SetAside(entry, found_damage);
      serialized = entry->second.serialized;
      if (serialized->damage != Damage::kNone)
        return SetAsideError(entry->first, serialized->damage);
    }
    woken = serialized->Decode().value_or(nullptr);
    if (woken == nullptr)
      found_damage =
          DecodeDefinition(serialized->definition).ok() ? Damage::kStatistics : Damage::kDefinition;
  }
}

DefinitionPtr Registry::FindDefinition(uint64_t uid) {
  const ExperimentPtr experiment = FindByUid(uid).value_or(nullptr);
  return experiment == nullptr ? nullptr : experiment->definition();
}

void Registry::SetAside(Entries::iterator entry, Damage damage) {
  SetSerialized(entry->second, std::make_shared<const SerializedExperiment>(
                                   SerializedExperiment{.damage = damage}));
  damaged_.emplace(entry->first, entry->second.uid);
  spdlog::error("{}", std::string(SetAsideError(entry->first, damage).message()));
}

bool Registry::LacksTimeZone(uint64_t uid) const {
  const Lock lock(mutex_);
  const auto found = by_uid_.find(uid);
  if (found == by_uid_.end()) return false;
  const auto& serialized = found->second->second.serialized;
  return serialized != nullptr && serialized->damage == Damage::kTimeZone;
}

std::map<std::string, uint64_t> Registry::Damaged() const {
  const Lock lock(mutex_);
  return damaged_;
}

void Registry::Install(Entries::iterator entry, const ExperimentPtr& experiment) {
  SetSerialized(entry->second, nullptr);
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

std::optional<std::string> Registry::NameOf(uint64_t uid) const {
  const Lock lock(mutex_);
  const auto found = by_uid_.find(uid);
  return found == by_uid_.end() ? std::nullopt : std::optional(found->second->first);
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

void Registry::ForEach(std::string after, absl::FunctionRef<bool(const Listing&)> visit) const {
  while (true) {
    const Lock lock(mutex_);
    auto next = entries_.upper_bound(after);
    for (int i = 0; i < kListedPerLock; ++i, ++next) {
      if (next == entries_.end()) return;
      const Entry& entry = next->second;
      Listing listing{next->first, entry.serialized == nullptr, entry.revision, entry.sleep,
                      entry.sleeping_size};
      if (listing.awake) {
        const DefinitionPtr definition = awake_.at(entry.uid)->definition();
        listing.revision = RevisionOf(definition->experiment());
        listing.size = definition->plan_size();
      }
      if (!visit(listing)) return;
    }
    after = std::prev(next)->first;
  }
}

std::string Registry::NextName(std::string after,
                               absl::FunctionRef<bool(const std::string&)> wanted) const {
  std::string name;
  ForEach(std::move(after), [&](const Listing& listing) {
    if (wanted(listing.name)) name = listing.name;
    return name.empty();
  });
  return name;
}

std::shared_ptr<const SerializedExperiment> Registry::FindAsleep(absl::string_view name) const {
  const Lock lock(mutex_);
  const auto entry = entries_.find(name);
  return entry == entries_.end() || damaged_.contains(entry->first) ? nullptr
                                                                    : entry->second.serialized;
}

absl::StatusOr<ExperimentPtr> Registry::Peek(absl::string_view name) {
  if (const auto asleep = FindAsleep(name)) {
    if (absl::StatusOr<ExperimentPtr> copy = asleep->Decode(); copy.ok()) return copy;
  }
  return Find(name);
}

DefinitionPtr Registry::FindEffectiveDefinition(absl::string_view name, Millis now) {
  if (const auto asleep = FindAsleep(name)) {
    DefinitionPtr definition = DecodeDefinition(asleep->definition).value_or(nullptr);
    if (definition != nullptr && !CanTransitionWithoutTraffic(definition->experiment()))
      return definition;
  }
  const ExperimentPtr experiment = Find(name).value_or(nullptr);
  if (experiment == nullptr) return nullptr;
  experiment->PlanTransition(now);
  return experiment->EffectiveDefinition(now);
}

void Registry::Add(uint64_t uid, SerializedExperiment serialized) {
  const Lock lock(mutex_);
  AddLocked(uid, std::move(serialized));
}

void Registry::AddLocked(uint64_t uid, SerializedExperiment serialized) {
  Damage damage = serialized.damage;
  stored::Definition record;
  if (!record.ParseFromString(serialized.definition) || record.uid() != uid)
    damage = Damage::kDefinition;
  std::string name = damage == Damage::kDefinition ? serialized.name : record.experiment().name();
  if (!IsName(name) || entries_.contains(name)) {
    name = NameOfUnnamed(uid);
    damage = Damage::kDefinition;
  }
  if (damage == Damage::kNone && !FindTimeZone(record.experiment().time_zone()))
    damage = Damage::kTimeZone;
  const Entries::iterator entry = entries_.emplace(name, Entry{uid}).first;
  by_uid_.emplace(uid, entry);
  if (damage != Damage::kNone) return SetAside(entry, damage);
  SetSerialized(entry->second, std::make_shared<const SerializedExperiment>(std::move(serialized)),
                &record.experiment());
  if (!record.experiment().budgets().empty()) newly_budgeted_.push_back(uid);
}

std::vector<uint64_t> Registry::TakeNewlyBudgeted() {
  const Lock lock(mutex_);
  return std::exchange(newly_budgeted_, {});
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
  SetSerialized(entry->second, nullptr);
  damaged_.erase(entry->first);
  by_uid_.erase(entry->second.uid);
  awake_.erase(entry->second.uid);
  entries_.erase(entry);
}

void Registry::Replace(absl::flat_hash_map<uint64_t, SerializedExperiment> experiments,
                       bool forget_collected) {
  const Lock lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    const auto awake = awake_.find(entry->second.uid);
    const auto stored = experiments.find(entry->second.uid);
    if (awake != awake_.end() && stored != experiments.end() &&
        Restore(*awake->second, stored->second, forget_collected)) {
      experiments.erase(stored);
    } else {
      RemoveLocked(entry);
    }
  }
  // Those that are sound come first, so that a damaged name cannot displace one.
  for (const bool sound : {true, false}) {
    for (auto& [uid, serialized] : experiments) {
      if ((serialized.damage == Damage::kNone) == sound) AddLocked(uid, std::move(serialized));
    }
  }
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
    return experiment->has_budgets() || !experiment->statistics().IsIdleSince(idle_since);
  });
  return checked;
}

void Registry::PutToSleep(const ExperimentPtr& experiment, Millis idle_since) {
  // Encoding may be slow, so it is done unlocked and then checked to be current.
  const int64_t version = experiment->statistics().version();
  const DefinitionPtr definition = experiment->definition();
  if (!definition->campaign().budgets().empty() ||
      !experiment->statistics().IsIdleSince(idle_since))
    return;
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
  SetSerialized(entry->second, std::move(serialized), &definition->experiment());
}

}  // namespace banditd
