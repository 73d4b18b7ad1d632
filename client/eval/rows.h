#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/base/time.h"

namespace banditd {

// One logged decision and its reward. Its string views are valid only while it is being visited.
struct Row {
  using Value = std::variant<absl::string_view, double>;

  // Returns whether the server counted the decision as a selection.
  bool shown() const { return !awaits_impression || confirmed; }

  absl::string_view arm;
  double probability = 0;
  double reward = 0;
  // If this is empty, every arm was eligible.
  std::vector<absl::string_view> eligible;
  std::vector<std::pair<absl::string_view, Value>> context;

  // The remaining fields are for rows from banditd's decision log.
  Millis time = 0;
  absl::string_view decision_id;
  absl::string_view experiment;
  absl::string_view reason;
  // For one of a request's slots: its number from 1, how many were filled, and the first one's id.
  int64_t slot = 0;
  int64_t slots = 0;
  absl::string_view slate;
  // Whether an impression or a reward was recorded.
  bool confirmed = false;
  // Whether the decision was made under `confirm_impressions`.
  bool awaits_impression = false;
  // Whether it is a SCORE that was never given. Its reward is unknown, and `reward` is 0.
  bool unscored = false;
};

// The arms and features that a first pass over the rows finds.
struct RowSchema {
  // Adds the row's arms and features. Only the first hundred categories of a feature are kept.
  absl::Status Add(const Row& row);

  // Each arm's index, in order of first appearance.
  absl::flat_hash_map<std::string, int> arms;
  // Each feature's categories. A numeric feature has none.
  absl::btree_map<std::string, std::set<std::string, std::less<>>> features;
  bool has_slots = false;
  std::vector<std::string> warnings;
};

// Rows that are streamed from files, in memory that does not grow with their number.
class RowSource {
 public:
  virtual ~RowSource() = default;
  virtual const RowSchema& schema() const = 0;
  virtual absl::Status Read(absl::FunctionRef<absl::Status(const Row&)> visit) = 0;
};

}  // namespace banditd
