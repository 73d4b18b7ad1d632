// The correction for late rewards: a selection of age t counts as F(t) of a selection, F being the
// distribution of delays (after Vernade, Cappé and Perchet, 2017). F is learned from the rewards
// seen so far. Its weak case: a tail longer than the experiment's age cannot be seen yet.
#pragma once

#include <vector>

#include "server/policy/history.h"

namespace banditd {

// How many rewards came with each delay, by DelayBucket().
using Delays = SumMap<int, int64_t>;

// Buckets are half an octave wide. Bucket 0 holds delays short enough to call immediate.
int DelayBucket(Millis delay);

// For each period, the share of its rewards that should have come by `now`. Only the selections of
// `arm` are considered, or with kNoArm those of all.
std::vector<double> Maturity(const History& history, const Delays& delays, Millis now,
                             int arm = kNoArm);

// For each of `arms` arms, the selections that `maturity` does not count yet.
std::vector<double> PendingSelections(const History& history, const std::vector<double>& maturity,
                                      int arms);

}  // namespace banditd
