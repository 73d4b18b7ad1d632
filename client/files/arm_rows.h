#pragma once

#include <istream>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bandit/v1/experiment.pb.h"
#include "server/base/v1.h"

namespace banditd {

// What a row of a spreadsheet says of an arm. A part is left out where its cell is empty.
struct ArmRow {
  // Such as "line 7".
  std::string location;
  std::string name;
  // Rows with different tests may have the same name.
  std::string test;
  std::optional<int64_t> impressions;
  // The clicks, or some other sum of rewards.
  std::optional<double> reward_sum;
  std::optional<double> bid;
  std::optional<std::string> payload;
  std::optional<std::string> url;
  std::optional<std::string> group;
  // It is set only if the row says that the ad is paused or removed.
  std::optional<v1::Arm::State> state;
};

struct ArmRows {
  std::vector<ArmRow> rows;
  // A sentence on each thing that was passed over.
  std::vector<std::string> notices;
};

// Reads CSV with a row for each arm, such as an ad platform's report, without its rows of totals.
// With `needs_counts` it must have columns of impressions and clicks.
absl::StatusOr<ArmRows> ReadArmRows(std::istream& input, bool needs_counts);

}  // namespace banditd
