#pragma once

#include "server/policy/statistics/statistics.h"

namespace banditd {

// Adds a commit's delta to an experiment's whole statistics. Beyond adding sums, it clears what
// rounding leaves of rewards that are taken back, and carries out resets and removals of metrics.
void AddDelta(const Statistics& delta, Statistics& statistics);

}  // namespace banditd
