#pragma once

#include <string>

#include "server/engine/definition/definition.h"
#include "server/policy/models/lift.h"

namespace banditd {

// Says what the holdout shows of the reward. It is empty if there is no holdout and no lift.
std::string DescribeLift(const Definition& definition, const Lift& lift, bool has_bids);

}  // namespace banditd
