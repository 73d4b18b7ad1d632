#include "client/ctl/arm_import.h"

#include <iostream>
#include <sstream>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "client/ctl/edit.h"
#include "server/base/invalid.h"
#include "server/base/read_file.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace banditd {
namespace {

absl::Status CopyArmRow(const ArmRow& row, v1::Arm& arm) {
  if (row.payload) arm.set_payload(*row.payload);
  if (row.url) arm.set_url(std::string(absl::StripAsciiWhitespace(*row.url)));
  if (row.group) arm.set_group(*row.group);
  if (row.bid) arm.set_bid(*row.bid);
  if (row.state && arm.state() != v1::Arm::RETIRED) arm.set_state(*row.state);
  if (row.impressions.value_or(0) > 0 && !row.reward_sum) {
    std::cerr << "The arm " << Quote(arm.name())
              << " has impressions and an empty cell of clicks, so its prior is not set.\n";
  } else if (row.impressions.value_or(0) > 0) {
    arm.mutable_prior()->set_selections(row.impressions.value_or(0));
    arm.mutable_prior()->set_reward_sum(row.reward_sum.value_or(0));
  } else if (row.reward_sum.value_or(0) != 0) {
    return Invalid(row.location, "has rewards and no impressions");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<ArmRow>> ReadArmFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  std::istringstream input(text);
  absl::StatusOr<ArmRows> file = ReadArmRows(input, /*needs_counts=*/false);
  if (!file.ok()) return Invalid(path, file.status().message());
  for (const std::string& notice : file->notices) std::cerr << path << ": " << notice << "\n";
  return std::move(file->rows);
}

absl::Status ImportArms(const std::vector<ArmRow>& rows, v1::Experiment& experiment) {
  absl::flat_hash_map<std::string, v1::Arm*> arms;
  for (v1::Arm& arm : *experiment.mutable_arms()) arms.emplace(arm.name(), &arm);
  absl::flat_hash_set<std::string> seen;
  for (const ArmRow& row : rows) {
    // A space around a name is a slip, unless an arm has just that name.
    const std::string name(arms.contains(row.name) ? row.name
                                                   : absl::StripAsciiWhitespace(row.name));
    if (!seen.insert(name).second)
      return Invalid(row.location, "the arm ", Quote(name), " has an earlier row");
    v1::Arm*& arm = arms[name];
    if (arm == nullptr) (arm = experiment.add_arms())->set_name(name);
    if (arm->state() > v1::Arm::ACTIVE && !row.state) {
      std::cerr << StaysInactiveNotice(*arm);
    }
    RETURN_IF_ERROR(CopyArmRow(row, *arm));
  }
  return absl::OkStatus();
}

}  // namespace banditd
