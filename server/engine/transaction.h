#pragma once

#include <vector>

#include "absl/container/node_hash_map.h"
#include "server/engine/mirror.h"
#include "server/engine/store.h"

namespace banditd {

// One commit in the making. It holds the store's write lock with memory fully up to date, so
// whatever it checks stays true until it ends, on any number of replicas. Memory changes only once
// the commit has succeeded. For the commit thread alone.
class Transaction {
 public:
  // Locks the store, catches up, calls `body`, and commits if that succeeds.
  static absl::Status Run(Store& store, Mirror& mirror, Millis now,
                          absl::FunctionRef<absl::Status(Transaction&)> body);

  Store& store() { return store_; }
  Registry& registry() { return mirror_.registry(); }
  Millis now() const { return now_; }
  const Store::Head& head() const { return head_; }

  absl::Status SetHead(Store::Head head);

  // What this commit adds to an experiment. It starts as the server's uncommitted decisions.
  Statistics& Delta(const ExperimentPtr& experiment);

  // Creates or replaces a definition.
  absl::Status Define(const Definition& definition);
  absl::Status Delete(uint64_t uid);

  // Writes the checkpoints of the first of `uids`, as many as is quick.
  absl::Status Checkpoint(const std::vector<uint64_t>& uids);

 private:
  Transaction(Store& store, Mirror& mirror, Store::Head head, Millis now)
      : store_(store), mirror_(mirror), head_(std::move(head)), now_(now) {}

  absl::Status Commit();

  Store& store_;
  Mirror& mirror_;
  Store::Head head_;
  const Millis now_;
  stored::Record record_;
  absl::node_hash_map<ExperimentPtr, Statistics> deltas_;
};

}  // namespace banditd
