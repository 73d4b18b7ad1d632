#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "bandit/v1/allocator.pb.h"
#include "server/engine/snapshot.h"

namespace banditd {

// Turns the names in requests into arm numbers and dimensions, reusing its buffers. Not
// thread-safe.
class QueryBuilder {
 public:
  static bool IsPlain(const v1::ChooseArmRequest& request) {
    return !request.has_eligible() && request.bids().empty() && request.context().empty();
  }

  // The query may have no arms, and is good until the next call. Names that are not of active arms,
  // and numbers whose ranges are not fixed yet, are counted in `notes`.
  absl::StatusOr<Query> Build(const Snapshot& snapshot, const v1::ChooseArmRequest& request,
                              Statistics& notes);

 private:
  absl::Status Encode(const Snapshot& snapshot, const v1::ChooseArmRequest& request,
                      ContextSums& sums);

  std::vector<int> arms_;
  std::vector<double> bids_;
  std::vector<uint16_t> context_;
};

}  // namespace banditd
