#include "server/policy/statistics/delays.h"

#include <algorithm>
#include <bit>

namespace banditd {
namespace {

// A shorter delay counts as immediate. The value is a judgement, about a round trip on a local
// network. The stored bucket numbers depend on it.
constexpr Millis kMinLateDelay = 4;

}  // namespace

int DelayBucket(Millis delay) {
  if (delay < kMinLateDelay) return 0;
  const int octave = static_cast<int>(std::bit_width(static_cast<uint64_t>(delay))) - 3;
  return 2 * octave + 1 + static_cast<int>((delay >> (octave + 1)) & 1);
}

// Buckets 1, 2, 3, 4, 5... begin at 4, 6, 8, 12, 16... ms.
double BucketBegin(int bucket) {
  return static_cast<double>(Millis{bucket % 2 == 1 ? 4 : 6} << ((bucket - 1) / 2));
}

double ElapsedFraction(int bucket, double age) {
  if (bucket == 0) return 1;
  const double begin = BucketBegin(bucket);
  return std::clamp((age - begin) / (BucketBegin(bucket + 1) - begin), 0.0, 1.0);
}

}  // namespace banditd
