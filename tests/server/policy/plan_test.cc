#include "server/policy/plan.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <vector>

namespace banditd {
namespace {

// ArmShare rounds the root of a share to a step of 1 / 32768.
constexpr double kProbabilityRounding = 1.0 / 32768;

// Returns even numbers, so that an arm's number differs from its index.
std::vector<int> EvenArms(size_t count) {
  std::vector<int> arms(count);
  for (int number = 0; int& arm : arms) arm = 2 * number++;
  return arms;
}

// Checks each arm's mean share over many samples, to four of its standard errors. Every sample must
// have the right total, and at most `max_size` arms.
template <typename Sample>
void ExpectUnbiased(const std::vector<double>& expected, size_t max_size, Sample sample) {
  constexpr int kSamples = 10'000;
  std::vector<double> means(expected.size());
  std::vector<double> squares(expected.size());
  for (int i = 0; i < kSamples; ++i) {
    ArmShares shares;
    sample(shares);
    ASSERT_LE(shares.size(), max_size);
    double total = 0;
    for (const ArmShare entry : shares) {
      ASSERT_EQ(entry.arm % 2, 0);
      total += entry.share();
      means.at(entry.arm / 2) += entry.share() / kSamples;
      squares.at(entry.arm / 2) += entry.share() * entry.share() / kSamples;
    }
    ASSERT_NEAR(total, std::reduce(expected.begin(), expected.end()),
                static_cast<double>(max_size) * kProbabilityRounding);
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    const double error = std::sqrt(std::abs(squares[i] - means[i] * means[i]) / kSamples);
    EXPECT_NEAR(means[i], expected[i], 4 * error + kProbabilityRounding) << "index " << i;
  }
}

TEST(SampleRivals, IsExactForAFewArms) {
  Random random(1);
  ArmShares rivals;
  SampleRivals(EvenArms(4), std::vector<double>{1, 4, 0, 3}, 8, 1, random, rivals);
  EXPECT_EQ(rivals, (ArmShares{ArmShare::Of(0, 0.125), ArmShare::Of(6, 0.375)}));
}

TEST(SampleRivals, ACertainDrawHasNone) {
  Random random(1);
  ArmShares rivals;
  SampleRivals(EvenArms(2), std::vector<double>{0, 1}, 1, 1, random, rivals);
  EXPECT_TRUE(rivals.empty());
}

TEST(SampleRivals, IsUnbiasedForManyArms) {
  Random random(1);
  for (const size_t count : {9, 10, 40}) {
    std::vector<double> weights(count);
    for (double& weight : weights) weight = 0.1 + Uniform(random);
    weights[2] = 0;
    weights[5] = 12;  // This arm spans several steps of the systematic sample.
    const double total = std::reduce(weights.begin(), weights.end());
    const std::vector<int> arms = EvenArms(count);
    for (const size_t drawn : {size_t{0}, size_t{5}, count - 1}) {
      SCOPED_TRACE(testing::Message() << drawn << " of " << count);
      std::vector<double> expected = weights;
      for (double& share : expected) share /= total;
      expected[drawn] = 0;
      ExpectUnbiased(expected, 8, [&](ArmShares& rivals) {
        SampleRivals(arms, weights, total, drawn, random, rivals);
      });
    }
  }
}

TEST(SamplePeers, BeginsWithTheDrawnArmAndIsUnbiasedForAnEqualSplit) {
  Random random(1);
  for (const size_t count : {1, 2, 4, 5, 23}) {
    const std::vector<int> arms = EvenArms(count);
    for (const int drawn : {arms.front(), arms[count / 2], arms.back()}) {
      SCOPED_TRACE(testing::Message() << drawn << " of " << count);
      ExpectUnbiased(std::vector(count, 1 / static_cast<double>(count)), kMaxOtherPeers + 1,
                     [&](ArmShares& peers) {
                       SamplePeers(arms, drawn, random, peers);
                       ASSERT_EQ(peers.at(0).arm, drawn);
                     });
    }
  }
}

}  // namespace
}  // namespace banditd
