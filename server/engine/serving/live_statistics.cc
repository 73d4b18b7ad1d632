#include "server/engine/serving/live_statistics.h"

#include <utility>

#include "server/base/status_macros.h"

namespace banditd {

LiveStatistics::LiveStatistics(Statistics committed, Shards& shards, ProgressCounter& progress)
    : shards_(shards), progress_(progress), committed_(std::move(committed)) {
  const Lock lock(mutex_);
  StartVersion();
}

Statistics LiveStatistics::All() const {
  const Lock lock(mutex_);
  Statistics all = committed_;
  collected_.AddTo(all);
  shards_.AddCountsTo(all);
  return all;
}

HourlySums LiveStatistics::AllHours() const {
  const Lock lock(mutex_);
  Statistics all{.hours = committed_.hours};
  collected_.AddTo(all);
  shards_.AddCountsTo(all);
  return std::move(all.hours);
}

bool LiveStatistics::IsIdleSince(Millis time) const {
  const Lock lock(mutex_);
  return committed_.as_of < time && committed_.hours.empty() && !HasUncommitted();
}

void LiveStatistics::AlignToCommittedPeriod(Millis time, Statistics& delta) const {
  if (delta.history.Find(time) != nullptr) return;
  const Lock lock(mutex_);
  for (int metric = kReward; metric <= std::ssize(committed_.metrics); ++metric) {
    const Statistics& committed = committed_.Of(metric);
    delta.Of(metric).history.AlignTo(committed.history, time);
    delta.Of(metric).context.history.AlignTo(committed.context.history, time);
  }
}

void LiveStatistics::Collect(absl::FunctionRef<void(const UncommittedCounts&)> take) {
  const Lock lock(mutex_);
  collected_.Compact();  // It is empty unless the last commit failed.
  CollectFromShards();
  has_collected_ = !collected_.counts.empty() || collected_.sums != nullptr;
  take(collected_);
}

absl::Status LiveStatistics::Apply(Counts counts, const Statistics* delta, bool own) {
  const Lock lock(mutex_);
  const int64_t before = committed_.running_decisions;
  RETURN_IF_ERROR(Add(counts, delta));
  if (own) {
    ForgetCollected();
  } else {
    progress_.Add(committed_.running_decisions - before);
  }
  return absl::OkStatus();
}

void LiveStatistics::CommitInMemory(const Statistics& delta) {
  const Lock lock(mutex_);
  CollectFromShards();
  collected_.AddTo(committed_);
  ForgetCollected();
  Add({}, &delta).IgnoreError();  // Only damaged counts can fail, and there are none.
  committed_.hours.clear();
}

void LiveStatistics::ForgetHours() {
  const Lock lock(mutex_);
  committed_.recent_hours = committed_.RecentHours();
  committed_.hours = {};
}

void LiveStatistics::Restore(Statistics statistics, bool forget_collected,
                             absl::FunctionRef<void(const Statistics&)> then) {
  const Lock lock(mutex_);
  if (forget_collected) {
    collected_.AddTo(committed_);  // They have been counted in n already.
    ForgetCollected();
  }
  progress_.Add(statistics.running_decisions - committed_.running_decisions);
  committed_ = std::move(statistics);
  StartVersion();
  then(committed_);
}

absl::Status LiveStatistics::Add(Counts counts, const Statistics* delta) {
  RETURN_IF_ERROR(AddTraffic(counts, delta, committed_));
  StartVersion();
  if (delta != nullptr && (delta->learned.Total().rewards > 0 || delta->takes_back))
    rewarded_version_.store(version(), std::memory_order_relaxed);
  return absl::OkStatus();
}

void LiveStatistics::CollectFromShards() {
  has_collected_ = true;  // It is set first, so that HasUncommitted() holds throughout.
  shards_.MoveCountsTo(collected_);
}

void LiveStatistics::ForgetCollected() {
  collected_.clear();
  has_collected_ = false;
}

void LiveStatistics::StartVersion() {
  version_.store(version() + 1, std::memory_order_relaxed);
  if (committed_.started > 0) progress_.StartBy(committed_.started);
  if (!committed_.history.periods().empty())
    progress_.StartBy(committed_.history.periods().front().first);
}

}  // namespace banditd
