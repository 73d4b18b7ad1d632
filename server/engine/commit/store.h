#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/base/time.h"

namespace banditd {

// The durable state that servers share: the commit log, each experiment's definition and latest
// checkpoint, and dedup bits for the decisions that have had an impression or a reward.
//
// Every call lies between Begin() and Commit() or Rollback(). UNAVAILABLE means that trying again
// may help. Rows have checksums: a damaged head or log entry fails the call with DATA_LOSS, and any
// other damaged row is passed on as such. Not thread-safe.
class Store {
 public:
  enum class Access {
    // Sees one moment of the store, and blocks nobody.
    kRead,
    // Sees every earlier commit, and keeps all other writers out until it ends.
    kWrite,
  };

  struct Head {
    // Bitmaps that were needed only until before this time may have been purged, so their decisions
    // are expired. It only rises.
    Millis closed_before = 0;
    // A stored::Keys.
    std::string keys;
    // The time by the database's own clock, if it has one. It is not stored.
    std::optional<Millis> database_time;
  };

  struct LogEntry {
    // Positions are consecutive. The log is never empty.
    int64_t position = 0;
    // A random number, which tells this entry from another that took its position after a restore.
    int64_t stamp = 0;
    // A stored::Record.
    absl::string_view record;
  };

  struct StoredExperiment {
    uint64_t uid = 0;
    absl::string_view definition;
    // The statistics hold every log entry up to this position.
    int64_t position = 0;
    absl::string_view statistics;
    absl::string_view name;
    bool definition_damaged = false;
    // Every experiment has a checkpoint, so a missing one is damaged too.
    bool checkpoint_damaged = false;
  };

  // Identifies the dedup bitmap of some consecutive decisions by one process.
  struct BitmapKey {
    // The default `retract_for` after this time, nothing more can come for any of the decisions.
    // With that default it is the end of their windows, as in format 1.
    Millis closes = 0;
    int64_t process = 0;
    // The decisions' counters, divided by the size of a bitmap.
    int64_t number = 0;

    auto operator<=>(const BitmapKey&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const BitmapKey& key) {
      return Hash::combine(std::move(hash), key.closes, key.process, key.number);
    }
  };

  struct BitmapRow {
    BitmapKey key;
    // A stored::DedupBitmap.
    absl::string_view bitmap;
    bool damaged = false;
  };

  struct HourRow {
    int64_t hour = 0;
    // A stored::Statistics with that hour alone.
    absl::string_view totals;
    bool damaged = false;
  };

  // What an operator did.
  struct AuditEntry {
    // The store sets it, to a number that rises.
    int64_t sequence = 0;
    absl::string_view experiment;
    // A v1::Change.
    absl::string_view change;
    bool damaged = false;
  };

  virtual ~Store() = default;

  // Returns FAILED_PRECONDITION, as no other call does, if the store has a newer format than this
  // build.
  virtual absl::StatusOr<Head> Begin(Access access) = 0;
  // Success means that the writes are synced. After a failure they may or may not have happened.
  virtual absl::Status Commit() = 0;
  virtual void Rollback() = 0;

  virtual absl::Status WriteHead(const Head& head) = 0;

  // Visits the entries from position `from` on, in order. The one at `from` comes without its
  // record.
  virtual absl::Status ReadLog(int64_t from,
                               absl::FunctionRef<absl::Status(const LogEntry&)> visit) = 0;
  virtual absl::Status Append(const LogEntry& entry) = 0;
  virtual absl::Status TruncateLog(int64_t before) = 0;

  virtual absl::Status ReadExperiments(
      absl::FunctionRef<absl::Status(const StoredExperiment&)> visit) = 0;
  virtual absl::Status WriteDefinition(uint64_t uid, absl::string_view name,
                                       absl::string_view definition) = 0;
  // It takes the uid, the position and the statistics of each.
  virtual absl::Status WriteCheckpoints(std::span<const StoredExperiment> checkpoints) = 0;
  virtual absl::Status EraseExperiment(uint64_t uid) = 0;

  // Visits the stored totals of up to `limit` hours from `first` to before `end`, in order.
  virtual absl::Status ReadHours(uint64_t uid, int64_t first, int64_t end, int limit,
                                 absl::FunctionRef<absl::Status(const HourRow&)> visit) = 0;
  virtual absl::Status WriteHour(uint64_t uid, int64_t hour, absl::string_view totals) = 0;
  // Erases the oldest two hours, if they are before `hour`.
  virtual absl::Status EraseHours(uint64_t uid, int64_t hour) = 0;

  // Visits those of the bitmaps that have a row.
  virtual absl::Status ReadBitmaps(std::span<const BitmapKey> keys,
                                   absl::FunctionRef<absl::Status(const BitmapRow&)> visit) = 0;
  virtual absl::Status WriteBitmaps(std::span<const BitmapRow> rows) = 0;
  // Erases a bounded number of the oldest bitmaps that close before `time`. Returns the latest time
  // at which one of them closed, or 0 if there were none.
  virtual absl::StatusOr<Millis> PurgeBitmaps(Millis time) = 0;

  // It also erases any entries before the latest million.
  virtual absl::Status AppendAudit(const AuditEntry& entry) = 0;
  // Visits, newest first, up to `limit` entries from before sequence `before`: those of
  // `experiment`, or all if that is empty.
  virtual absl::Status ReadAudit(absl::string_view experiment, int64_t before, int limit,
                                 absl::FunctionRef<absl::Status(const AuditEntry&)> visit) = 0;
};

}  // namespace banditd
