// How long rewards take to come. models/delay_model.h turns that into a weight for each selection.
#pragma once

#include "server/policy/statistics/history.h"

namespace banditd {

// A histogram of the rewards' delays. The key is DelayBucket().
using Delays = SumMap<int, int64_t>;

// The longest window, 30 days, ends within this many buckets.
inline constexpr int kDelayBuckets = 60;

// Returns the histogram bucket of a delay. Bucket 0 holds delays under 4 ms, which count as
// immediate, and the rest are half an octave wide.
int DelayBucket(Millis delay);
// Returns the shortest delay in a bucket after the first.
double BucketBegin(int bucket);
// Returns the fraction of a bucket's width that a selection of this age has passed.
double ElapsedFraction(int bucket, double age);

inline bool AreImmediate(const Delays& delays) {
  return delays.empty() || delays.back().first == 0;
}

}  // namespace banditd
