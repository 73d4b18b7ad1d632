#include "server/engine/serving/shards.h"

#include <algorithm>

#include "server/base/prefetch.h"

namespace banditd {
namespace {

// The fields that a decision reads lie in this many bytes at the start of a snapshot, a definition
// and a plan.
constexpr size_t kObjectBytes = 144;

}  // namespace

void Shards::Publish(const SnapshotPtr& snapshot) {
  for (Shard& shard : shards_) {
    SnapshotPtr old = snapshot;  // It is freed outside the lock.
    const Lock lock(shard.mutex);
    shard.snapshot.swap(old);
  }
  std::ranges::copy(snapshot->objects(), objects_.begin());
}

void Shards::AddUncommitted(const DeliverySums& sums) {
  if (sums.empty()) return;
  Shard& shard = OwnShard();
  const Lock lock(shard.mutex);
  if (shard.counter == nullptr) shard.counter = std::make_unique<DecisionCounter>();
  has_counts_ = true;
  shard.counter->sums().delivery += sums;
}

void Shards::MoveCountsTo(UncommittedCounts& counts) {
  // A decision sets the flag with its shard locked, so one that this loop misses leaves it set.
  has_counts_ = false;
  for (Shard& shard : shards_) {
    const Lock lock(shard.mutex);
    if (shard.counter != nullptr) shard.counter->MoveTo(counts);
  }
}

void Shards::AddCountsTo(Statistics& statistics) const {
  for (Shard& shard : shards_) {
    const Lock lock(shard.mutex);
    if (shard.counter != nullptr) shard.counter->AddTo(statistics);
  }
}

void Shards::PrefetchObjects() const {
  PrefetchBytes(&OwnShard(), sizeof(Shard));
  for (const auto& object : objects_)
    PrefetchBytes(object.load(std::memory_order_relaxed), kObjectBytes);
}

void Shards::PrefetchTables() const {
  Shard& shard = OwnShard();
  const Lock lock(shard.mutex);
  if (shard.counter != nullptr) PrefetchBytes(shard.counter.get(), sizeof(DecisionCounter));
  shard.snapshot->Prefetch();
}

}  // namespace banditd
