#pragma once

#include <atomic>
#include <cstdint>

#include "server/base/mutex.h"
#include "server/engine/serving/live_statistics.h"
#include "server/engine/serving/shards.h"
#include "server/engine/serving/snapshot.h"

namespace banditd {

// Holds an experiment's committed definition, makes snapshots from it and the committed statistics,
// and publishes them to the shards. Until it is asked for a new one, decisions go on under the last
// snapshot and its definition. Thread-safe.
class Replanner {
 public:
  // It makes no snapshot yet.
  Replanner(DefinitionPtr definition, const LiveStatistics& statistics, Shards& shards,
            Leases& leases);

  DefinitionPtr definition() const;
  PlanSize plan_size() const { return plan_size_.load(std::memory_order_relaxed); }

  // The caller must hold the lock of the statistics, as it does inside
  // LiveStatistics::WithCommitted().
  void Redefine(DefinitionPtr definition, const Statistics& committed);

  // Returns the latest snapshot if it was made under the present definition, and otherwise null.
  SnapshotPtr CurrentSnapshot() const;
  // Also requires that it was made from every committed reward, and as of a time after `due`. If it
  // was not, the plan becomes outdated, and the next is made as of `now`.
  SnapshotPtr SnapshotAfter(Millis due, Millis now);

  // Whether there is no plan yet, or something other than traffic calls for a new one.
  bool IsOutdated() const { return requests_ > planned_requests_; }
  // Whether the plan is outdated, or the statistics are newer than it.
  bool IsStale() const { return IsOutdated() || statistics_.version() > planned_version_; }
  // Whether it is stale by enough to matter.
  bool IsDue() const;

  // These make a plan, and so may be slow. Each first waits for any plan that is being made.

  // Replans if the plan is stale. It works on a copy of the statistics, so commits go on meanwhile.
  void Replan();
  // Does the same, if the plan is outdated.
  void ReplanIfOutdated();
  // Replans if that is due. A small plan is made without the copy, and so holds up commits briefly.
  void ReplanIfDue();

 private:
  // What a plan is made from, beside the statistics.
  struct Basis {
    DefinitionPtr definition;
    Millis not_before = 0;
    int64_t version = 0;
    int64_t requests = 0;
  };

  // Call it inside LiveStatistics::WithCommitted().
  Basis ReadBasis() const;
  void PlanFromCopy() ABSL_EXCLUSIVE_LOCKS_REQUIRED(planning_);
  void Plan(const Basis& basis, const Statistics& committed)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(planning_);

  const LiveStatistics& statistics_;
  Shards& shards_;
  Leases& leases_;

  // These are written with the mutex held. `requests_` rises each time that the plan is outdated.
  std::atomic<PlanSize> plan_size_;
  std::atomic<int64_t> requests_ = 1;
  std::atomic<int64_t> planned_requests_ = 0;
  std::atomic<int64_t> planned_version_ = 0;

  // It is held while a plan is made, and is taken before the lock of the statistics.
  Mutex planning_;
  mutable Mutex mutex_;
  DefinitionPtr definition_ ABSL_GUARDED_BY(mutex_);
  SnapshotPtr snapshot_ ABSL_GUARDED_BY(mutex_);
  Millis not_before_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t n_at_plan_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t n_at_definition_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace banditd
