#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/base/mutex.h"
#include "server/engine/serving/experiment.h"
#include "server/engine/serving/serialized_experiment.h"

namespace banditd {

// Every experiment, by name and by uid. One that has had no traffic for a while is kept serialised
// ("asleep"), and the next lookup decodes ("wakes") it, with no I/O. One that is found to be
// damaged is set aside: it keeps its name, and can only be removed. Thread-safe.
class Registry {
 public:
  // These wake the experiment, which takes long for a large one. They return NOT_FOUND if there is
  // none, and DATA_LOSS if it is set aside.
  absl::StatusOr<ExperimentPtr> Find(absl::string_view name);
  absl::StatusOr<ExperimentPtr> FindByUid(uint64_t uid);
  // The same for its committed definition, with null in place of an error.
  DefinitionPtr FindDefinition(uint64_t uid);

  // As Find(), but one that is asleep stays so, and the result is a copy for reading.
  absl::StatusOr<ExperimentPtr> Peek(absl::string_view name);

  // Returns null unless it is awake. It takes only a shared lock.
  ExperimentPtr FindAwake(absl::string_view name);

  // Starts to load what FindAwake() will read for each name, so that their cache misses overlap.
  void Prefetch(std::span<const absl::string_view> names);

  // Returns the size of an experiment that is asleep, and kSmall for any other.
  PlanSize SleepingSize(absl::string_view name) const;
  PlanSize SleepingSize(uint64_t uid) const;
  // Whether either could return anything but kSmall. It takes no lock.
  bool HasLargeSleepers() const { return large_sleepers_ > 0; }

  bool Contains(absl::string_view name) const;
  bool ContainsUid(uint64_t uid) const;
  // Returns nothing if it is gone. One that is set aside still has its name.
  std::optional<std::string> NameOf(uint64_t uid) const;
  size_t size() const;
  size_t CountAwake() const;

  // Returns the uids of the experiments that are set aside, by name.
  std::map<std::string, uint64_t> Damaged() const;
  // Whether the experiment is set aside only because this machine lacks its time zone.
  bool LacksTimeZone(uint64_t uid) const;
  // Returns those that are awake and `wanted`. That test runs under the registry's lock, so it must
  // be quick.
  std::vector<ExperimentPtr> Awake(absl::FunctionRef<bool(const Experiment&)> wanted) const;

  // An experiment as ForEach() shows it.
  struct Listing {
    const std::string& name;
    bool awake;
    // The first differs after an edit, and the second once it has woken or been put to sleep again.
    uint64_t revision;
    uint64_t sleep;
    PlanSize size;
  };
  // Visits the experiments whose names follow `after`, in order, until `visit` returns false. That
  // runs under the registry's lock, which is let go every so often, so it must be quick.
  void ForEach(std::string after, absl::FunctionRef<bool(const Listing&)> visit) const;
  // Returns the first name after `after` that is `wanted`, or "".
  std::string NextName(std::string after, absl::FunctionRef<bool(const std::string&)> wanted) const;

  // Returns null for one that is damaged or gone. It wakes the experiment only if time alone may
  // have changed its state.
  DefinitionPtr FindEffectiveDefinition(absl::string_view name, Millis now);

  // Returns the uids of the experiments with budgets that have been added since the last call. The
  // caller wakes them, and they never sleep, so that their leases are always ready.
  std::vector<uint64_t> TakeNewlyBudgeted();

  void Add(uint64_t uid, SerializedExperiment serialized);
  void Remove(uint64_t uid);

  // Makes the registry hold exactly `experiments`, by uid. Those that are awake keep their
  // uncommitted decisions; `forget_collected` is as for LiveStatistics::Restore().
  void Replace(absl::flat_hash_map<uint64_t, SerializedExperiment> experiments,
               bool forget_collected);

  // Returns some of the experiments that have had no traffic since `idle_since`. Each call checks
  // only some, so that each is checked once in a hundred calls.
  std::vector<ExperimentPtr> FindIdle(Millis idle_since);
  // Serialises such an experiment, unless it is in use or has changed meanwhile. The caller must
  // hold no other reference to it.
  void PutToSleep(const ExperimentPtr& experiment, Millis idle_since);

 private:
  struct Entry {
    uint64_t uid;
    // It is null while the experiment is awake.
    std::shared_ptr<const SerializedExperiment> serialized;
    // It is kSmall while the experiment is awake.
    PlanSize sleeping_size = PlanSize::kSmall;
    // The number of the latest time that `serialized` was set.
    uint64_t sleep = 0;
    // A hash of the etag, unless the experiment is awake or set aside.
    uint64_t revision = 0;
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  // One part of the index of experiments that are awake, so that lookups seldom share a lock.
  struct alignas(64) Partition {
    SharedMutex mutex;
    absl::flat_hash_map<std::string, ExperimentPtr> awake ABSL_GUARDED_BY(mutex);
  };

  // When FindIdle() next looks at an experiment.
  struct IdleCheck {
    std::weak_ptr<Experiment> experiment;
    int64_t call;
  };

  Partition& PartitionOf(absl::string_view name);
  // Returns null unless there is such an experiment, and it is asleep and not set aside.
  std::shared_ptr<const SerializedExperiment> FindAsleep(absl::string_view name) const;
  // A null `serialized` marks it as awake. `settings` are those of one that is asleep and sound.
  void SetSerialized(Entry& entry, std::shared_ptr<const SerializedExperiment> serialized,
                     const v1::Experiment* settings = nullptr)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Install(Entries::iterator entry, const ExperimentPtr& experiment)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SetAside(Entries::iterator entry, SerializedExperiment::Damage damage)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void AddLocked(uint64_t uid, SerializedExperiment serialized)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RemoveLocked(Entries::iterator entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::array<Partition, 64> partitions_;

  // It is taken before a partition's lock.
  mutable Mutex mutex_;
  Entries entries_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<uint64_t, Entries::iterator> by_uid_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<uint64_t, ExperimentPtr> awake_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, uint64_t> damaged_ ABSL_GUARDED_BY(mutex_);
  std::deque<IdleCheck> idle_checks_ ABSL_GUARDED_BY(mutex_);
  std::vector<uint64_t> newly_budgeted_ ABSL_GUARDED_BY(mutex_);
  uint64_t sleeps_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t sleep_calls_ ABSL_GUARDED_BY(mutex_) = 0;
  std::atomic<int> large_sleepers_ = 0;
};

}  // namespace banditd
