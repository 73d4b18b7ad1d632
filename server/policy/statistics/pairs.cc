#include "server/policy/statistics/pairs.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace banditd {

namespace {

// The limit is a judgement. It holds every pair of 100 arms in 400 kB for each period.
constexpr size_t kMaxPairs = 10'000;
// Pruning goes well below the limit, so that it is rare.
constexpr size_t kPairsAfterPruning = kMaxPairs * 3 / 4;

// Returns a number from 1 to 2^32 that is the same in both directions, and on every server.
double HashOfPair(int a, int b) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  uint64_t hash =
      (static_cast<uint64_t>(std::min(a, b)) << 32 | static_cast<uint32_t>(std::max(a, b))) *
      kGoldenRatio;
  hash = (hash ^ hash >> 32) * kGoldenRatio;
  return static_cast<double>((hash >> 32) + 1);
}

}  // namespace

ArmShare ArmShare::Of(int arm, double share) {
  return {static_cast<uint16_t>(arm),
          static_cast<uint16_t>(std::min(std::sqrt(share) * kOne + 0.5, double{UINT16_MAX}))};
}

PairSums& PairSums::operator+=(const PairSums& other) {
  exposure += other.exposure;
  contested += other.contested;
  even += other.even;
  shared += other.shared;
  return *this;
}

size_t CountPairs(const Pairs& pairs) {
  size_t count = 0;
  for (const auto& [served, others] : pairs) count += served == kNoArm ? 0 : others.size();
  return count;
}

// This is priority sampling (Duffield, Lund and Thorup, 2007). A pair's priority is the selections
// of its busier arm over a hash of the pair, so every arm keeps its comparisons with the leaders.
void PrunePairs(const ArmSums& arms, Pairs& pairs) {
  if (CountPairs(pairs) <= kMaxPairs) return;
  std::vector<double> importance;
  for (const auto& [served, others] : pairs) {
    for (const auto& [other, sums] : others) {
      const int64_t selections = std::max(arms.Get(served).selections, arms.Get(other).selections);
      importance.push_back(
          served == kNoArm ? 0 : static_cast<double>(selections + 1) / HashOfPair(served, other));
    }
  }
  std::vector<double> ranked = importance;
  std::ranges::nth_element(ranked, ranked.begin() + kPairsAfterPruning, std::greater());

  Pairs kept;
  auto next = importance.begin();
  for (const auto& [served, others] : pairs) {
    for (const auto& [other, sums] : others) {
      if (*next++ > ranked[kPairsAfterPruning]) {
        kept[served][other] = sums;
      } else {
        kept[kNoArm][other] += {.even = sums.even, .shared = sums.shared};
      }
    }
  }
  pairs = std::move(kept);
}

}  // namespace banditd
