#pragma once

#include <memory>

#include "server/policy/plan.h"

namespace banditd {

// Returns the plan for the experiment's policy and stopping rule. The experiment must outlive it.
std::unique_ptr<Plan> MakePlan(const PolicyInput& given);

}  // namespace banditd
