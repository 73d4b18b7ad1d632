#pragma once

#include "absl/status/status.h"
#include "bandit/v1/experiment.pb.h"
#include "server/base/v1.h"

namespace banditd {

// Checks the dates, bids, groups, frequency caps, budgets and `sticky`, and fills in their
// defaults. The arms and the reward must have been validated.
absl::Status ValidateCampaign(v1::Experiment& experiment);

}  // namespace banditd
