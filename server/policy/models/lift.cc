#include "server/policy/models/lift.h"

#include <algorithm>
#include <cmath>

namespace banditd {
namespace {

using enum LiftSums::Sum;

constexpr double kAlpha = 0.05;
// The boundary is tightest at about ten times this information. That is what a lift of 10% needs.
constexpr double kMixtureInformation = 100;
// The sequence is asymptotic, so it waits for this many of the holdout's rewards.
constexpr int64_t kMinHoldoutRewards = 30;
// With fewer rewards than this, their rate says too little of how long more will take.
constexpr int64_t kMinRewardsToForecast = 10;

// Returns the square of the two-sided normal-mixture boundary (Robbins, 1970), in standard errors:
//   z^2 = (1 + rho / t) * log((1 + t / rho) / alpha^2)
double BoundarySquared(double information) {
  return (1 + kMixtureInformation / information) *
         std::log((1 + information / kMixtureInformation) / (kAlpha * kAlpha));
}

// A group's level, which the lift compares, and its variance.
struct Level {
  double value;
  double variance;
};

// For a score the level is the weighted mean. For other kinds it is the weighted sum, which
// estimates what all requests would have earned in that group (Horvitz and Thompson, 1952).
Level LevelOf(bool is_score, const LiftSums& sums) {
  if (!is_score || sums.Get(kW) <= 0) return {sums.Get(kWY), std::max(sums.Get(kWWYY), 0.0)};
  const double mean = sums.Get(kWY) / sums.Get(kW);
  const double squares = sums.Get(kWWYY) - 2 * mean * sums.Get(kWWY) + mean * mean * sums.Get(kWW);
  return {mean, std::max(squares, 0.0) / (sums.Get(kW) * sums.Get(kW))};
}

// Returns the variance that the difference of the levels would have if the groups were alike.
double PooledVariance(bool is_score, const LiftSums& all) {
  if (!is_score) return all.Get(kVYY);
  const double mean = all.Get(kWY) / all.Get(kW);
  const auto count = static_cast<double>(all.rewards);
  const double squares = all.Get(kVYY) - 2 * mean * all.Get(kVY) + mean * mean * all.Get(kV);
  return std::max(squares, 0.0) / (count * count);
}

// Widens `ratio` to hold the solutions of a x^2 - 2 b x + c <= 0, where a is positive.
void IncludeRoots(double a, double b, double c, Assessment::Estimate& ratio) {
  const double reach = std::sqrt(std::max(b * b - a * c, 0.0));
  ratio.low = std::min(ratio.low, (b - reach) / a);
  ratio.high = std::max(ratio.high, (b + reach) / a);
}

}  // namespace

// As in Fieller's method (1954), the interval has each ratio R for which
//   (policy - R holdout)^2 <= z^2 max(policy_variance + R^2 holdout_variance, R pooled_variance)
// The second variance is needed with rare large sales, of which a small holdout may have had none.
Lift Lift::Of(v1::Reward::Kind kind, const SumMap<bool, LiftSums>& groups) {
  const LiftSums all = groups.Total();
  const double information = all.Get(kInformation);
  if (all.rewards < kMinRewardsToForecast || information <= 0 || all.Get(kW) <= 0) return {};
  const bool is_score = kind == v1::Reward::SCORE;
  const Level policy = LevelOf(is_score, groups.Get(false));
  const Level holdout = LevelOf(is_score, groups.Get(true));
  const double pooled_variance = PooledVariance(is_score, all);
  const double z2 = BoundarySquared(information);

  Lift lift;
  const double square = holdout.value * holdout.value;
  if (groups.Get(true).rewards >= kMinHoldoutRewards && holdout.value > 0 &&
      square > z2 * holdout.variance &&
      (!is_score || groups.Get(false).rewards >= kMinHoldoutRewards)) {
    const double product = policy.value * holdout.value;
    const double policy_square = policy.value * policy.value;
    const double mean = policy.value / holdout.value;
    Assessment::Estimate ratio{mean, mean, mean};
    IncludeRoots(square - z2 * holdout.variance, product, policy_square - z2 * policy.variance,
                 ratio);
    if (mean >= 0) IncludeRoots(square, product + z2 * pooled_variance / 2, policy_square, ratio);
    lift.estimate = {ratio.mean - 1, ratio.low - 1, ratio.high - 1};
    lift.direction = ratio.low > 1 ? 1 : ratio.high < 1 ? -1 : 0;
  } else if (!is_score && information >= kMinHoldoutRewards) {
    // Were the groups alike, each would have had enough rewards by now. So R = 1 can be tested.
    const double difference = policy.value - holdout.value;
    if (difference * difference >
        z2 * std::max(policy.variance + holdout.variance, pooled_variance))
      lift.direction = difference > 0 ? 1 : -1;
  }

  // A standard error falls with the root of the time.
  const double level = std::max(policy.value, holdout.value);
  if (level <= 0 || all.last <= all.first) return lift;
  const double target =
      std::max(kLiftWorthShowing, lift.estimate ? std::abs(lift.estimate->mean) : 0);
  const double growth =
      std::max(BoundarySquared(10 * kMixtureInformation) * pooled_variance /
                   std::pow(level * std::log1p(target), 2),
               kMinHoldoutRewards / static_cast<double>(groups.Get(true).rewards + 1));
  const double time = static_cast<double>(all.last - all.first) * (growth - 1);
  lift.time_needed = static_cast<Millis>(std::clamp(time, 0.0, 1e14));
  return lift;
}

}  // namespace banditd
