#include "server/policy/models/comebacks.h"

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "tests/server/policy/models/click_table.h"

namespace banditd {
namespace {

// Arm 0 has a rate of 2% throughout. Arm 1 has 0.5% for five periods and is then left, until it
// gets `selections` with `clicks` in the last period. The clicks are exact, so there is no noise.
Comebacks AfterAnAbsence(int periods, double selections = 0, double clicks = 0) {
  ClickTable table{periods, 2};
  for (int p = 0; p < periods; ++p) {
    table.exposure.push_back({10'000, p < 5 ? 4000.0 : 0});
    table.clicks.push_back({200, p < 5 ? 20.0 : 0});
  }
  table.exposure.back()[1] = selections;
  table.clicks.back()[1] = clicks;
  Observations observations = table.ToObservations();
  const ChangePointFit fit =
      FitWithChangePoints(observations, table.AllArms(), BaseRatePrior::kLearned);
  return {observations, fit, table.AllArms()};
}

TEST(Comebacks, TheProbabilityGrowsWhileAnArmGoesUnobserved) {
  EXPECT_GT(AfterAnAbsence(10).probability(1), 0);
  EXPECT_GT(AfterAnAbsence(60).probability(1), 2 * AfterAnAbsence(10).probability(1));
}

TEST(Comebacks, SelectionsWithoutClicksLowerItAndClicksRaiseIt) {
  const double unobserved = AfterAnAbsence(40).probability(1);
  // The likelihood ratios of the smallest comeback are exp(-6) and 5^3 * exp(-1).
  EXPECT_LT(AfterAnAbsence(40, 300, 0).probability(1), unobserved / 10);
  EXPECT_GT(AfterAnAbsence(40, 50, 3).probability(1), 3 * unobserved);
}

TEST(Comebacks, MixingServesTheArmUnlessItsBidCannotWin) {
  const Comebacks comebacks = AfterAnAbsence(40);
  const std::vector<int> arms{0, 1};
  const auto mix = [&](const std::vector<double>& bids) {
    std::vector<double> probabilities{1, 0};
    comebacks.Mix({.arms = arms, .bids = bids}, 0, probabilities);
    EXPECT_NEAR(std::reduce(probabilities.begin(), probabilities.end()), 1, 1e-12);
    return probabilities[1];
  };
  EXPECT_DOUBLE_EQ(mix({}), comebacks.probability(1));
  EXPECT_EQ(mix({100, 1}), 0);
}

}  // namespace
}  // namespace banditd
