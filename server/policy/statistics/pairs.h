#pragma once

#include <cstdint>
#include <vector>

#include "server/policy/statistics/sums.h"

namespace banditd {

// Another arm's part in a targeted decision, in the compact form that a decision id carries. A
// decision is targeted if it has bids, or if some active arm was not eligible.
struct ArmShare {
  // The share is from 0 to 4. It is kept as a square root, which resolves small shares finely.
  static ArmShare Of(int arm, double share);
  double share() const { return (root / kOne) * (root / kOne); }
  bool operator==(const ArmShare&) const = default;

  static constexpr double kOne = 32768;
  uint16_t arm;
  uint16_t root;
};
using ArmShares = std::vector<ArmShare>;

// Sums over the targeted decisions that served one arm, weighted by another arm's part in each.
//
// A request reaches `contested` of (a, b) with weight p_a * p_b, the product of the two arms'
// probabilities, and reaches that of (b, a) with the same weight. So the ratio of the two estimates
// the ratio of the arms' means, whatever the requests' base rates are. It is the estimator of
// Mantel and Haenszel (1959) with a stratum for each request.
struct PairSums {
  // The sum of the other arm's probability. It is kept only where not every decision counts: over
  // confirmed impressions, and over scores.
  double exposure = 0;
  // The sum of the reward times the other arm's probability.
  double contested = 0;
  // The sum of the reward times the other arm's probability under an equal split.
  double even = 0;
  // The sum of the reward, where both arms were eligible and there was a choice.
  double shared = 0;

  PairSums& operator+=(const PairSums& other);
  bool operator==(const PairSums&) const = default;
};

// The keys are the served arm and then the other. The served arm kNoArm holds what PrunePairs() has
// taken from the rest.
using Pairs = SumMap<int, SumMap<int, PairSums>>;

size_t CountPairs(const Pairs& pairs);

// Bounds the number of pairs in a period whose sums are `arms`. Both directions of a pair go
// together, and rewards play no part in the choice, so what is left stays unbiased.
void PrunePairs(const ArmSums& arms, Pairs& pairs);

}  // namespace banditd
