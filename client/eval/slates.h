#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/eval/rows.h"

namespace banditd {

// Carries each target policy's importance weight from one slot of a request to the next, since a
// slot is weighted by the product of the ratios up to it. Not thread-safe.
class Slates {
 public:
  explicit Slates(size_t policies) : policies_(policies) {}

  // Sets the product over the slots before this row. Returns false if one of those was not carried.
  bool TakeWeights(const Row& row, std::vector<double>& weights) {
    if (row.slot <= 1) {
      weights.assign(policies_, 1);
      return true;
    }
    auto open = open_.extract(row.slate);
    if (!open || open.mapped().slot + 1 != row.slot) return false;
    weights = std::move(open.mapped().weights);
    return true;
  }

  // `weights` are the products up to and including this row.
  void Carry(const Row& row, const std::vector<double>& weights) {
    if (row.slot > 0 && row.slot < row.slots) open_[row.slate] = {row.slot, weights};
  }

 private:
  struct OpenSlate {
    int64_t slot;
    std::vector<double> weights;
  };

  const size_t policies_;
  absl::flat_hash_map<std::string, OpenSlate> open_;
};

}  // namespace banditd
