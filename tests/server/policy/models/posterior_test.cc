#include "server/policy/models/posterior.h"

#include <gtest/gtest.h>

#include <vector>

#include "tests/server/policy/models/click_table.h"

namespace banditd {
namespace {

// Returns the probability that a rival with 30 clicks at 0.75% beats a leader with 10,000 at 1%.
double RivalsShare(const Reshaping& reshaping) {
  ClickTable table{1, 2};
  table.exposure.push_back({1'000'000, 4000});
  table.clicks.push_back({10'000, 30});
  const Observations observations = table.ToObservations();
  std::vector<double> probabilities(2);
  Posterior(observations.scale, RateModel::Fit(observations, {.shrink = false}), reshaping)
      .AddProbabilityBest({.arms = table.AllArms()}, 1, probabilities);
  return probabilities[1];
}

// Gamma(30) exceeds 40 with probability 0.043.
TEST(Posterior, WithoutReshapingItIsTheGammaPosterior) {
  EXPECT_NEAR(RivalsShare({}), 0.043, 0.006);
}

TEST(Posterior, TheBonusGrowsWithTheHorizon) {
  const auto share = [](double horizon) {
    return RivalsShare({.sharpness = 8, .optimism = 1, .horizon = horizon});
  };
  EXPECT_LT(share(0), 0.001);
  EXPECT_GT(share(100), 0.01);
  EXPECT_GT(share(10'000), 0.9);
}

TEST(Posterior, AnArmThatIsNeverShownGetsNoBonus) {
  ClickTable table{1, 2};
  table.exposure.push_back({1'000'000, 0});
  table.clicks.push_back({10'000, 0});
  const Observations observations = table.ToObservations();
  std::vector<double> probabilities(2);
  Posterior(observations.scale, RateModel::Fit(observations, {}),
            {.sharpness = 8, .optimism = 1, .horizon = 10'000})
      .AddProbabilityBest({.arms = table.AllArms()}, 1, probabilities);
  EXPECT_LT(probabilities[1], 0.55);
}

TEST(Posterior, PendingObservationsUseUpTheBonus) {
  const std::vector<double> pending{0, 40'000};
  EXPECT_LT(RivalsShare({.sharpness = 8, .optimism = 1, .horizon = 10'000, .pending = pending}),
            0.01);
}

}  // namespace
}  // namespace banditd
