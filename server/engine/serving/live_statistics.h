#pragma once

#include <atomic>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "server/base/mutex.h"
#include "server/engine/serving/counts.h"
#include "server/engine/serving/progress_counter.h"
#include "server/engine/serving/shards.h"

namespace banditd {

// An experiment's statistics in memory. A decision's count is first in a shard, then collected for
// a commit, and then committed. It moves under one lock, so a reader finds it in exactly one place.
//
// Thread-safe, but only the commit thread may call the methods that are not const.
class LiveStatistics {
 public:
  // It keeps `progress` in step with the decisions of other servers.
  LiveStatistics(Statistics committed, Shards& shards, ProgressCounter& progress);

  // Calls `use` with the committed statistics, which do not change until it returns.
  template <typename Use>
  auto WithCommitted(Use use) const {
    const Lock lock(mutex_);
    return use(committed_);
  }
  Statistics Committed() const { return WithCommitted(std::identity()); }
  // The committed statistics with this server's uncommitted decisions added.
  Statistics All() const;
  // The hourly totals of those, without a copy of the rest.
  HourlySums AllHours() const;

  // Rises each time that the committed statistics are added to or replaced.
  int64_t version() const { return version_.load(std::memory_order_relaxed); }
  // The version that the latest reward made.
  int64_t rewarded_version() const { return rewarded_version_.load(std::memory_order_relaxed); }

  bool HasUncommitted() const { return shards_.has_counts() || has_collected_; }
  // Whether everything is committed, the hourly totals have been checkpointed, and there has been
  // no decision or reward since `time`.
  bool IsIdleSince(Millis time) const;

  // Gives `delta` the committed periods that hold `time`, which keeps the log record small.
  void AlignToCommittedPeriod(Millis time, Statistics& delta) const;

  // Passes all uncommitted decisions to `take`. They stay uncommitted until Apply() is given this
  // server's own commit, so after a failed commit the next call passes them again.
  void Collect(absl::FunctionRef<void(const UncommittedCounts&)> take);

  // Adds committed traffic, whose `delta` may be null. If it is this server's `own`, it holds all
  // that the last Collect() passed.
  absl::Status Apply(Counts counts, const Statistics* delta, bool own);

  // Commits the uncommitted decisions and `delta` with no store, as the simulator does.
  void CommitInMemory(const Statistics& delta);

  // Drops the committed hourly totals, once a checkpoint has moved them into the store.
  void ForgetHours();

  // Replaces the committed statistics, after the commit log could not be followed. Set
  // `forget_collected` if the last commit's result is unknown, as `statistics` may then hold its
  // counts. It calls `then` with the new statistics before any reader can see them.
  void Restore(Statistics statistics, bool forget_collected,
               absl::FunctionRef<void(const Statistics&)> then);

 private:
  absl::Status Add(Counts counts, const Statistics* delta) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CollectFromShards() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ForgetCollected() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void StartVersion() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Shards& shards_;
  ProgressCounter& progress_;
  std::atomic<bool> has_collected_ = false;
  // These are written with the mutex held.
  std::atomic<int64_t> version_ = 0;
  std::atomic<int64_t> rewarded_version_ = 0;

  mutable Mutex mutex_;
  Statistics committed_ ABSL_GUARDED_BY(mutex_);
  UncommittedCounts collected_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace banditd
