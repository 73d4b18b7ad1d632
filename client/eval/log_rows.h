#pragma once

#include <memory>

#include "client/eval/rows.h"

namespace banditd {

struct LogOptions {
  // Decision log files, or folders of them, from any number of replicas.
  std::vector<std::string> paths;
  // This may be empty if the decision logs hold only one experiment.
  std::string experiment;
  // With more rewards and impressions than this, the join is partitioned by a hash of the decision
  // id, and each partition reads the files again. The default fits a hash table of 2^23 slots at
  // its maximum load of 7/8, which is about 200 MB.
  size_t max_feedback_in_memory = 7'000'000;
};

// Joins one experiment's decisions to their impressions and rewards. Lines that are appended to the
// files after this call are not read.
absl::StatusOr<std::unique_ptr<RowSource>> OpenLogRows(const LogOptions& options);

}  // namespace banditd
