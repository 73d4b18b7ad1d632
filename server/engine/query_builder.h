#pragma once

#include <vector>

#include "bandit/v1/allocator.pb.h"
#include "server/engine/definition.h"
#include "server/policy/plan.h"

namespace banditd {

// Turns the names in requests into arm numbers, reusing its buffers. Not thread-safe.
class QueryBuilder {
 public:
  static bool IsPlain(const v1::ChooseArmRequest& request) {
    return !request.has_eligible() && request.bids().empty();
  }

  // The query may have no arms, and is good until the next call. Names that are not of active arms
  // are added to `skipped`.
  Query Build(const Definition& definition, const v1::ChooseArmRequest& request, int64_t& skipped);

 private:
  std::vector<int> arms_;
  std::vector<double> bids_;
};

}  // namespace banditd
