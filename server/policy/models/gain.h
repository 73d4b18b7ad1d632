#pragma once

#include <optional>

#include "server/policy/models/rate_model.h"
#include "server/policy/numeric/normal.h"
#include "server/policy/plan.h"

namespace banditd {

// Returns the posterior of the reward so far beyond what an equal split of each request's eligible
// arms would have earned. It is unknown for targeted traffic with negative rewards.
std::optional<Normal> EstimateGain(const PolicyInput& input, const Observations& observations,
                                   const RateModel& model);

}  // namespace banditd
