#pragma once

#include <sched.h>

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "server/base/mutex.h"
#include "server/engine/serving/decision_counter.h"
#include "server/engine/serving/snapshot.h"

namespace banditd {

// The state that an experiment's decisions use, kept apart for each core so that they do not
// contend. A shard holds the current snapshot, and counts the decisions made on its core.
// Thread-safe.
class Shards {
 public:
  explicit Shards(int count) : shards_(count) {}

  // Calls `use(snapshot, counter)` with the shard of the calling core locked.
  template <typename Use>
  auto WithOwnShard(Use use) {
    Shard& shard = OwnShard();
    const Lock lock(shard.mutex);
    if (shard.counter == nullptr) shard.counter = std::make_unique<DecisionCounter>();
    if (!has_counts_) has_counts_ = true;
    return use(*shard.snapshot, *shard.counter);
  }

  // Adds sums that are to be committed exactly once, with the counts.
  void AddUncommitted(const DeliverySums& sums);

  // Gives every shard the snapshot for its next decisions.
  void Publish(const SnapshotPtr& snapshot);

  // Nothing may be decided or prefetched until this holds.
  bool has_snapshot() const { return objects_.front() != nullptr; }

  // Whether any shard may have counted a decision since the last MoveCountsTo().
  bool has_counts() const { return has_counts_; }
  void MoveCountsTo(UncommittedCounts& counts);
  void AddCountsTo(Statistics& statistics) const;

  // These start to load what a decision reads: first some objects, and then the tables that those
  // point to. Each is called for many experiments in a row, so that their cache misses overlap.
  void PrefetchObjects() const;
  void PrefetchTables() const;

 private:
  struct alignas(64) Shard {
    Mutex mutex;
    SnapshotPtr snapshot ABSL_GUARDED_BY(mutex);
    // Null until this core makes a decision.
    std::unique_ptr<DecisionCounter> counter ABSL_GUARDED_BY(mutex);
  };

  Shard& OwnShard() const { return shards_[static_cast<size_t>(sched_getcpu()) % shards_.size()]; }

  mutable std::vector<Shard> shards_;
  // The snapshot's objects. These are only ever prefetched, so they may dangle.
  std::array<std::atomic<const void*>, 3> objects_{};
  std::atomic<bool> has_counts_ = false;
};

}  // namespace banditd
