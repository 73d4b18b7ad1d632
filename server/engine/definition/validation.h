#pragma once

#include "absl/status/status.h"
#include "bandit/v1/experiment.pb.h"
#include "server/base/v1.h"

namespace banditd {

// Fills in the experiment's defaults, and checks all that can be checked without its traffic.
absl::Status ValidateAndFillDefaults(v1::Experiment& experiment);

// The same for an experiment that was read from the store, whose size may have grown a little since
// it was checked. It must accept whatever any release has stored.
absl::Status ValidateStored(v1::Experiment& experiment);

// Whether EpsilonAt() can take this.
bool IsSchedule(v1::EpsilonGreedy policy);

// Whether an experiment may be called this.
bool IsName(const std::string& name);
// What an experiment is called if damage has taken its name.
std::string NameOfUnnamed(uint64_t uid);

int CountActiveArms(const v1::Experiment& experiment);

}  // namespace banditd
