#pragma once

#include <string>
#include <vector>

#include "bandit/v1/experiment.pb.h"
#include "client/files/arm_rows.h"
#include "server/base/v1.h"

namespace banditd {

// Reads a spreadsheet of arms, and says on standard error what it passed over.
absl::StatusOr<std::vector<ArmRow>> ReadArmFile(const std::string& path);

// Adds the arms that the experiment lacks, and gives each arm what its row has.
absl::Status ImportArms(const std::vector<ArmRow>& rows, v1::Experiment& experiment);

}  // namespace banditd
