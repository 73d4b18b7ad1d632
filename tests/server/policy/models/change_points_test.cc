#include "server/policy/models/change_points.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/server/policy/models/click_table.h"

namespace banditd {
namespace {

// The scan and the references differ only by rounding and by the 1e-9 that guards a division.
constexpr double kRounding = 1e-6;

double Logistic(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }

// Returns the log odds from the score test of a step in `arm` at `boundary`. It regresses the arm's
// binomial residuals on the step's indicator, centred by its information-weighted mean.
double ScoreTestLogOdds(const ClickTable& table, const std::vector<double>& rates, int arm,
                        int boundary, double dispersion) {
  std::vector<double> residuals;
  std::vector<double> variances;
  for (int p = 0; p < table.periods; ++p) {
    double clicks = 0;
    double expected = 0;
    for (int other = 0; other < table.arms; ++other) {
      clicks += table.clicks[p][other];
      expected += table.exposure[p][other] * rates[other];
    }
    const double share = table.exposure[p][arm] * rates[arm] / expected;
    residuals.push_back(table.clicks[p][arm] - clicks * share);
    variances.push_back(clicks * share * (1 - share));
  }
  const double mean = std::reduce(variances.begin() + boundary, variances.end()) /
                      std::reduce(variances.begin(), variances.end());
  double score = 0;
  double variance = 0;
  for (int p = 0; p < table.periods; ++p) {
    const double centred = (p >= boundary ? 1 : 0) - mean;
    score += centred * residuals[p];
    variance += centred * centred * variances[p] * dispersion;
  }
  return score * score / variance / 2 - 8;
}

// Tries every arm and boundary, and returns each arm's best one with log odds above -4.
std::vector<ChangePoint> ScanEveryBoundary(const ClickTable& table, double dispersion) {
  const RateModel model = RateModel::Fit(table.ToObservations(dispersion), {BaseRatePrior::kWeak});
  std::vector<ChangePoint> found;
  for (int arm = 0; arm < table.arms; ++arm) {
    ChangePoint best{arm, 0, Logistic(-4)};
    for (int p = 1; p < table.periods; ++p) {
      const double probability = Logistic(ScoreTestLogOdds(table, model.rates, arm, p, dispersion));
      if (probability > best.probability) best = {arm, static_cast<size_t>(p), probability};
    }
    if (best.period > 0) found.push_back(best);
  }
  std::ranges::sort(found, std::greater(), &ChangePoint::probability);
  return found;
}

// Arm 1's rate is multiplied by `factor` from period 12 on, under a base rate that swings.
ClickTable StepTable(uint64_t seed, double factor) {
  return ClickTable::Draw(
      20, 5, seed, [](int p, int arm) { return 3000 + 500 * ((p + arm) % 3); },
      [=](int p, int arm) {
        return 0.01 * (1 + 0.4 * std::sin(p)) * (arm == 1 && p >= 12 ? factor : 1);
      });
}

TEST(ChangePoints, CandidatesMatchAnExhaustiveScan) {
  int compared = 0;
  int accepted = 0;
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    const double dispersion = seed % 3 == 0 ? 1.5 : 1;
    const ClickTable table = StepTable(seed, seed % 2 == 0 ? 0.7 : 1.4);
    const std::vector<ChangePoint> expected = ScanEveryBoundary(table, dispersion);
    Observations observations = table.ToObservations(dispersion);
    const std::vector<ChangePoint> candidates =
        FitWithChangePoints(observations, table.AllArms(), BaseRatePrior::kWeak).candidates;

    if (!expected.empty() && expected[0].probability >= 0.99) {
      ++accepted;
      // Every arm has a cell in every period, in order.
      const auto [arm, period, probability] = expected[0];
      EXPECT_GE(observations.Period(period - 1)[arm].series, table.arms);
      EXPECT_EQ(observations.Period(period)[arm].series, arm);
      continue;
    }
    EXPECT_EQ(observations.series(), table.arms);
    ASSERT_EQ(candidates.size(), expected.size());
    for (size_t i = 0; i < expected.size(); ++i, ++compared) {
      EXPECT_EQ(candidates[i].arm, expected[i].arm);
      EXPECT_EQ(candidates[i].period, expected[i].period);
      EXPECT_NEAR(candidates[i].probability, expected[i].probability, kRounding);
    }
  }
  // The step's size is chosen so that both outcomes occur.
  EXPECT_GE(compared, 10);
  EXPECT_GE(accepted, 3);
}

TEST(ChangePoints, AnArmThatHalvesIsEstimatedFromItsLaterClicks) {
  const ClickTable table = StepTable(1, 0.5);
  Observations observations = table.ToObservations();
  const RateModel model =
      FitWithChangePoints(observations, table.AllArms(), BaseRatePrior::kWeak).model;
  // Arm 1 has about 140 later clicks and arm 0 has 700, so the standard error is 0.09.
  EXPECT_NEAR(std::log(model.rates[1] / model.rates[0]), std::log(0.5), 3 * 0.09);
}

// Returns the log odds of a fall at `boundary` in an arm that has all the traffic, in equal
// periods.
double LoneFallLogOdds(const ClickTable& table, int boundary) {
  std::vector<double> totals(2);
  for (int p = 0; p < table.periods; ++p) totals[p < boundary ? 0 : 1] += table.clicks[p][0];
  const std::vector<double> means{totals[0] / boundary, totals[1] / (table.periods - boundary)};
  if (means[1] >= means[0]) return -4;
  const double overall = (totals[0] + totals[1]) / table.periods;
  double between = 0;
  double within = 0;
  for (int p = 0; p < table.periods; ++p) {
    const double mean = means[p < boundary ? 0 : 1];
    between += std::pow(mean - overall, 2) / overall;
    within += std::pow(table.clicks[p][0] - mean, 2) / mean;
  }
  const double overdispersion_z = (within - table.periods) / std::sqrt(2 * table.periods);
  return std::min(between / 2 - 8, 0.0) - std::clamp(overdispersion_z - 2, 0.0, 5.0);
}

TEST(ChangePoints, AFallWithNoRivalsMatchesAnExhaustiveScanAndStaysACandidate) {
  int at_even_odds = 0;
  int below_even_odds = 0;
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const double swing = seed % 2 == 0 ? 0 : 0.2;
    const ClickTable table = ClickTable::Draw(
        20, 1, seed, [](int, int) { return 5000; },
        [&](int p, int) { return (p < 12 ? 0.01 : 0.007) * (1 + swing * std::sin(2 * p)); });
    double best = -4;
    for (int p = 1; p < table.periods; ++p) best = std::max(best, LoneFallLogOdds(table, p));

    Observations observations = table.ToObservations();
    EXPECT_TRUE(FitWithChangePoints(observations, table.AllArms(), BaseRatePrior::kWeak)
                    .candidates.empty());
    const std::vector<ChangePoint> candidates =
        FitWithChangePoints(observations, table.AllArms(), BaseRatePrior::kLearned).candidates;
    EXPECT_EQ(observations.series(), 1);
    ASSERT_EQ(candidates.size(), best > -4 ? 1U : 0U);
    if (candidates.empty()) continue;
    EXPECT_NEAR(candidates[0].probability, Logistic(best), kRounding);
    // Several boundaries may tie at even odds.
    EXPECT_NEAR(LoneFallLogOdds(table, static_cast<int>(candidates[0].period)), best, kRounding);
    ++(best == 0 ? at_even_odds : below_even_odds);
  }
  EXPECT_GE(at_even_odds, 5);
  EXPECT_GE(below_even_odds, 5);
}

}  // namespace
}  // namespace banditd
