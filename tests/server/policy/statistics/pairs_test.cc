#include "server/policy/statistics/pairs.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <ranges>

#include "server/base/random.h"

namespace banditd {
namespace {

constexpr size_t kMaxPairs = 10'000;

// Returns every pair of the arms. `even` and `shared` are whole, so their sums are exact.
Pairs AllPairs(int arms, Random& random) {
  Pairs pairs;
  for (int served = 0; served < arms; ++served) {
    for (int other = 0; other < arms; ++other) {
      pairs[served][other] = {.contested = served == other ? 0 : Uniform(random),
                              .even = static_cast<double>(UniformIndex(random, 5)),
                              .shared = static_cast<double>(UniformIndex(random, 9))};
    }
  }
  return pairs;
}

TEST(PrunePairs, LeavesAHundredArmsAlone) {
  Random random(1);
  const Pairs before = AllPairs(100, random);
  Pairs after = before;
  PrunePairs({}, after);
  EXPECT_TRUE(after == before);
}

TEST(PrunePairs, KeepsBothDirectionsOfAPairOrNeitherWithinItsBound) {
  Random random(1);
  const Pairs before = AllPairs(150, random);
  Pairs after = before;
  PrunePairs({}, after);
  EXPECT_LE(CountPairs(after), kMaxPairs);
  EXPECT_GT(CountPairs(after), kMaxPairs / 2);
  for (const auto& [served, others] : after) {
    if (served == kNoArm) continue;
    for (const auto& [other, sums] : others) {
      ASSERT_EQ(sums, before.Get(served).Get(other));
      ASSERT_EQ(after.Get(other).Get(served), before.Get(other).Get(served));
    }
  }
}

TEST(PrunePairs, ConservesEachArmsEvenAndSharedSumsOverRepeatedPruning) {
  Random random(1);
  Pairs all;
  Pairs pruned;
  for (int round = 0; round < 3; ++round) {
    const Pairs more = AllPairs(150, random);
    all += more;
    PrunePairs({}, pruned += more);
  }
  const SumMap<int, PairSums> totals = pruned.Total();
  for (const auto& [other, sums] : all.Total()) {
    EXPECT_EQ(totals.Get(other).even, sums.even);
    EXPECT_EQ(totals.Get(other).shared, sums.shared);
  }
  EXPECT_EQ(pruned.Get(kNoArm).Total().contested, 0);
}

TEST(PrunePairs, KeepsEveryComparisonWithTheLeaderWhateverTheRewards) {
  Random random(1);
  ArmSums arms;
  arms[3].selections = 1000;
  Pairs first = AllPairs(150, random);
  Pairs second = AllPairs(150, random);
  PrunePairs(arms, first);
  PrunePairs(arms, second);
  EXPECT_EQ(first.Get(3).size(), 150U);
  for (int arm = 0; arm < 150; ++arm)
    EXPECT_TRUE(
        std::ranges::equal(std::views::keys(first.Get(arm)), std::views::keys(second.Get(arm))));
}

}  // namespace
}  // namespace banditd
