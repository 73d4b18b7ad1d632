#pragma once

#include <vector>

#include "server/policy/models/observations.h"
#include "server/policy/plan.h"

namespace banditd {

// Returns the arms' priors with their selections discounted, as in a power prior (Ibrahim and Chen,
// 2000). However large a prior is, it counts as a few dozen clicks at most. It counts as fewer as
// the experiment's own come in, and the more they contradict it, as in a commensurate prior (Hobbs
// and others, 2011). The weak case is a prior that wrongly condemns an arm and is right about the
// rest, since nothing contradicts it until it has faded.
std::vector<ArmPrior> DiscountPriors(const PolicyInput& input, const RewardScale& scale);

// Puts the discounted priors before the observations, as a period of their own. The rate model then
// allows for the other system's having had another base rate.
void PrependPriors(const PolicyInput& input, Observations& observations);

}  // namespace banditd
