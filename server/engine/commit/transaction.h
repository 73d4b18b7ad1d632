#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "bandit/v1/experiments.pb.h"
#include "server/engine/commit/log_follower.h"
#include "server/engine/commit/store.h"

namespace banditd {

// Who is named for the changes that an experiment makes by its own rules.
inline constexpr char kServerCaller[] = "banditd";

class Transaction;

// The work of a transaction. If it returns an error, the transaction is rolled back.
using TransactionBody = absl::FunctionRef<absl::Status(Transaction&)>;

// One commit while it is being made. It holds the store's write lock with memory fully up to date,
// so whatever it checks stays true until it ends, on any number of replicas. Memory changes only
// once the commit has succeeded. Only the commit thread may use it.
class Transaction {
 public:
  // Begins, catches up, calls `body`, and commits if that succeeds. With Store::Access::kRead it
  // takes no lock, and `body` must write nothing.
  static absl::Status Execute(Store& store, LogFollower& follower, Clock& clock,
                              Store::Access access, TransactionBody body);

  Store& store() { return store_; }
  Registry& registry() { return follower_.registry(); }
  // The time at which it began.
  Millis now() const { return now_; }
  const Clock& clock() const { return clock_; }
  const Store::Head& head() const { return head_; }

  absl::Status SetHead(Store::Head head);

  // Makes the commit write a record even if it changes nothing. Once that is durable, so is every
  // record before it, which a database may have shown before its standby had it.
  void RequireRecord() { needs_record_ = true; }

  // Adds this server's uncommitted decisions on an experiment to the commit.
  void Collect(const ExperimentPtr& experiment) { CollectedMutationOf(experiment); }
  // Does the same, and returns the sums that this commit adds to the experiment beside those.
  Statistics& Delta(const ExperimentPtr& experiment);

  // Loads these bitmaps as they were before this commit. They are good until it ends.
  absl::StatusOr<const DedupCache*> LoadBitmaps(std::span<const Store::BitmapKey> keys);
  void SetBits(const Store::BitmapKey& key, const DedupBitmap& words) {
    EncodeBitmap(key, words, *record_.add_new_bits());
  }
  // Writes back bitmaps, as DedupCache::Flush() does.
  absl::Status FlushBitmaps(Millis time) { return follower_.dedup().Flush(store_, time, record_); }

  // Creates or replaces a definition.
  absl::Status WriteDefinition(const Definition& definition);
  absl::Status Delete(uint64_t uid);

  // Adds to the list of changes, and writes a line in the server's log once it has committed. With
  // no caller it is the experiment's own doing.
  absl::Status RecordChange(const std::optional<std::string>& caller, const std::string& action,
                            const std::string& experiment, absl::string_view detail);

  // Writes checkpoints for `uids` in order, and stops early if they grow large.
  absl::Status Checkpoint(const std::vector<uint64_t>& uids);

 private:
  // What this commit does to one experiment.
  struct PendingMutation {
    stored::Record::Mutation* mutation = nullptr;
    bool collected = false;
    std::unique_ptr<Statistics> delta;
  };

  Transaction(Store& store, LogFollower& follower, const Clock& clock)
      : store_(store), follower_(follower), clock_(clock), now_(clock.Now()) {}

  PendingMutation& MutationOf(uint64_t uid);
  PendingMutation& CollectedMutationOf(const ExperimentPtr& experiment);
  absl::Status Commit();

  Store& store_;
  LogFollower& follower_;
  const Clock& clock_;
  const Millis now_;
  Store::Head head_;
  bool needs_record_ = false;
  google::protobuf::Arena arena_;
  stored::Record& record_ = *stored::Record::default_instance().New(&arena_);
  absl::flat_hash_map<uint64_t, PendingMutation> pending_;
  std::vector<std::string> log_lines_;
};

}  // namespace banditd
