#pragma once

#include "server/policy/statistics/delays.h"

namespace banditd {

// Returns the expected number of rewards still to come to `arm` for each one that it has received.
// `delays` is the histogram of `source`, which is `arm` or, for all arms together, kNoArm. It
// assumes nothing of an arm but its own delays, so the result is infinite while the delays look as
// long as the age of the oldest selection.
double PendingRewardRatio(const History& history, const Delays& delays, int source, int arm,
                          Millis now);

}  // namespace banditd
