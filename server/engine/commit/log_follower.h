#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "server/base/secure_random.h"
#include "server/engine/commit/dedup_cache.h"
#include "server/engine/commit/purge_horizon.h"
#include "server/engine/commit/store.h"
#include "server/engine/ids/current_keyring.h"
#include "server/engine/serving/registry.h"

namespace banditd {

// Keeps memory equal to the store by following its commit log. A server's own commits come the same
// way as its peers', so every server applies the same records in the same order and holds the same
// statistics. Any of them can therefore write a checkpoint from memory.
//
// Its times are those of Clock::Steady(). Only the commit thread may use it.
class LogFollower {
 public:
  LogFollower(Registry& registry, CurrentKeyring& keyring, size_t max_dedup_bytes)
      : registry_(registry), keyring_(keyring), dedup_(max_dedup_bytes) {}

  // What it keeps up to date.
  Registry& registry() { return registry_; }
  CurrentKeyring& keyring() { return keyring_; }
  DedupCache& dedup() { return dedup_; }
  PurgeHorizon& horizon() { return horizon_; }

  // The random number by which this server recognises its own records.
  uint64_t writer() const { return writer_; }
  // The position of the last entry that memory holds.
  int64_t position() const { return position_; }

  // Reads and applies the new entries, inside a transaction. If the log no longer holds the last
  // entry that was applied, it reads the whole store again.
  absl::Status Follow(Store& store, const Store::Head& head, Millis steady);

  // Call this just before a commit is sent. Its result is unknown until its record is applied, or
  // until MarkCommitResolved().
  void MarkCommitUnknown() { commit_unknown_ = true; }
  // Call this after Follow() under the write lock, which finds any earlier commit that succeeded.
  void MarkCommitResolved() { commit_unknown_ = false; }

  // Applies the entry that follows position(). `record` is that entry's, parsed.
  absl::Status Apply(const Store::LogEntry& entry, const stored::Record& record, Millis steady);

  // Returns null for an experiment that is set aside as damaged. Its records are then skipped, and
  // it is due no checkpoint.
  absl::StatusOr<ExperimentPtr> FindUnlessDamaged(uint64_t uid);

  // Returns the experiments whose definitions it has replaced since the last call.
  std::vector<ExperimentPtr> TakeRedefined() { return std::exchange(redefined_, {}); }

  // Call this on writing a checkpoint. If it is large, the next is not due until the log has grown
  // by as much, so that checkpoints write no more than the traffic does.
  void NoteCheckpointSize(uint64_t uid, size_t bytes);

  // The uids of up to `limit` experiments whose checkpoints have been behind since before `time`.
  std::vector<uint64_t> CheckpointsDue(Millis time, size_t limit) const;
  // The first position that a starting server would need to read.
  int64_t FirstNeeded() const;

 private:
  // Adds a mutation's counts, and its delta if that is not null, to the experiment with this uid.
  using TrafficSink = absl::FunctionRef<absl::Status(uint64_t, Counts, const Statistics*)>;

  absl::Status Reload(Store& store, Millis steady);
  absl::Status Replay(const Store::LogEntry& entry, const stored::Record& record, Millis steady,
                      TrafficSink add_traffic);
  static absl::Status ReplayTraffic(const stored::Record::Mutation& mutation,
                                    TrafficSink add_traffic);
  absl::Status ReplayDefinition(const stored::Record::Mutation& mutation);

  const uint64_t writer_ = SecureRandom();
  Registry& registry_;
  CurrentKeyring& keyring_;

  bool loaded_ = false;
  bool commit_unknown_ = false;
  int64_t position_ = 0;
  int64_t stamp_ = 0;
  // By uid.
  DirtyRows<uint64_t> checkpoints_;
  // The size of all the records that have been applied.
  size_t log_bytes_ = 0;
  // By uid, the value of `log_bytes_` for which a large checkpoint waits.
  absl::flat_hash_map<uint64_t, size_t> checkpoint_after_bytes_;
  // The uids of the experiments that this server cannot checkpoint, though others may.
  absl::flat_hash_set<uint64_t> lacking_time_zone_;
  std::vector<ExperimentPtr> redefined_;
  DedupCache dedup_;
  PurgeHorizon horizon_;
};

}  // namespace banditd
