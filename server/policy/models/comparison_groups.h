#pragma once

#include <vector>

#include "server/policy/models/observations.h"

namespace banditd {

// Returns a number from 1 for each arm with any data, and 0 for the rest. Two arms have the same
// number if they have competed, directly or through others: for plain requests in the same period,
// or for a targeted request that was rewarded.
std::vector<int> FindComparisonGroups(const Observations& observations);

}  // namespace banditd
