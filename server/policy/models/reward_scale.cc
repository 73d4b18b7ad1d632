#include "server/policy/models/reward_scale.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>

namespace banditd {

namespace {

// The pooled dispersion counts as this many of an arm's rewards. It is a judgement: a greater
// weight steadies the early estimate, but is slower to notice an arm with erratic rewards.
constexpr double kPooledWeight = 5;
// An arm with x times fewer sales than the average is expected to have sales x^kRarityExponent
// times as large. At 1 an arm that never sells would never be dropped, and at 0 one with rare large
// sales is dropped before its first. It was chosen on the worlds of tests/bench/regret_bench.cc.
constexpr double kRarityExponent = 0.75;

// Refunds of up to this share of the sum leave the origin at 0, where arms are compared by their
// ratios. It is a judgement.
constexpr double kMaxLossShare = 0.25;

// A reward is cut to kMaxOutlier times the root of the smaller rewards' sum of squares, once there
// are kMinRewardsToWinsorize of them. That is two standard errors of their sum. The limit grows
// with the root of the count, as in Catoni's estimator (2012), so the bias vanishes.
constexpr double kMaxOutlier = 2;
constexpr int64_t kMinRewardsToWinsorize = 10;

// One arm's rewards, measured from the origin.
struct Moments {
  double values = 0;
  // The rewards that are not zero.
  double events = 0;
  double sum = 0;
  // The sum of (value - mean)^2.
  double deviations = 0;

  // Returns the sum, or where refunds cancel much of it, a lower bound on the sum of the
  // magnitudes.
  double Magnitude() const { return std::max(sum, std::sqrt(deviations)); }
};

std::vector<Moments> MomentsOf(const PolicyInput& input, double origin) {
  std::vector<Moments> moments(input.arms);
  for (const auto& [arm, sums] : input.statistics.learned) {
    const double values = CountValues(input.experiment.reward().kind(), sums);
    if (values == 0) continue;
    moments[arm] = {values, static_cast<double>(input.statistics.delays.Get(arm).Total()),
                    sums.sum - origin * values,
                    std::max(0.0, sums.squares - sums.sum * sums.sum / values)};
  }
  return moments;
}

// Returns each arm's dispersion where sales differ in size. It is the size of the arm's sales times
// their shape, which is 1 + their squared coefficient of variation. A few sales understate a heavy
// tail, so the shape is at least the pooled one. The priors are the project's own heuristics.
std::vector<double> RevenueDispersions(std::span<const Moments> arms, const Moments& total) {
  const auto shape_of = [](const Moments& arm) {
    return arm.deviations > 0 ? arm.deviations * arm.events / std::pow(arm.Magnitude(), 2) : 0;
  };
  double pooled_shape = 1;
  for (const Moments& arm : arms) pooled_shape += arm.events * shape_of(arm);
  pooled_shape /= total.events + 1;

  std::vector<double> dispersions;
  for (const Moments& arm : arms) {
    const double rarity =
        std::max(1.0, total.events / total.values * arm.values / (arm.events + 1));
    const double prior_size = total.sum / total.events * std::pow(rarity, kRarityExponent);
    dispersions.push_back((arm.Magnitude() + prior_size) / (arm.events + 1) *
                          std::max(pooled_shape, shape_of(arm)));
  }
  return dispersions;
}

}  // namespace

double RewardOrigin(const PolicyInput& input) {
  const v1::Reward::Kind kind = input.experiment.reward().kind();
  const ArmSums& learned = input.statistics.learned;
  const Sums total = learned.Total();
  const double losses = input.statistics.losses;
  double lowest =
      losses > kMaxLossShare * total.sum ? -losses / std::max(CountValues(kind, total), 1.0) : 0;
  for (const auto& [arm, sums] : learned) {
    // An arm counts if it is below 0 by more than one standard error, or if the origin is negative
    // anyway.
    if (lowest < 0 || sums.sum < -std::sqrt(sums.squares))
      lowest = std::min(lowest, sums.sum / std::max(CountValues(kind, sums), 1.0));
  }
  return lowest < 0 ? 2 * lowest : 0;
}

// The unit is the pooled ratio of variance to mean, by the method of moments:
//   unit = (pseudo_reward^2 + squared deviations within arms) / (pseudo_reward + sum)
RewardScale RewardScale::Of(const PolicyInput& input) {
  RewardScale scale{.origin = RewardOrigin(input), .weights = std::vector<double>(input.arms, 1)};
  const std::vector<Moments> arms = MomentsOf(input, scale.origin);
  Moments total;
  for (const Moments& arm : arms)
    total = {total.values + arm.values, total.events + arm.events, total.sum + arm.sum,
             total.deviations + arm.deviations};
  if (total.sum <= 0) return scale;

  // One pseudo-observation of average size keeps a few equal values from implying zero variance.
  const double pseudo_reward = total.sum / static_cast<double>(std::max<int64_t>(
                                               input.statistics.learned.Total().rewards, 1));
  scale.unit = (pseudo_reward * pseudo_reward + total.deviations) / (pseudo_reward + total.sum);
  if (input.experiment.reward().kind() == v1::Reward::REVENUE && total.events > 0) {
    std::ranges::transform(RevenueDispersions(arms, total), scale.weights.begin(),
                           [&](double dispersion) { return scale.unit / dispersion; });
    return scale;
  }
  for (size_t a = 0; a < arms.size(); ++a) {
    if (arms[a].sum <= 0) continue;
    const double own = arms[a].deviations / arms[a].sum / scale.unit;
    scale.weights[a] =
        std::min(1.0, (arms[a].events + kPooledWeight) / (arms[a].events * own + kPooledWeight));
  }
  return scale;
}

std::optional<Statistics> Winsorize(const Statistics& statistics) {
  const std::vector<LargeReward>& largest = statistics.largest.rewards;
  if (largest.empty()) return std::nullopt;
  int64_t events = 0;
  for (const auto& [arm, delays] : statistics.delays) events += delays.Total();
  if (events < kMinRewardsToWinsorize + std::ssize(largest)) return std::nullopt;

  // A huge square swallows the small ones in its sum, so each arm's rest is bounded from below.
  ArmSums rest = statistics.learned;
  for (const LargeReward& reward : largest)
    rest[reward.arm] += {0, -1, -reward.value, -reward.value * reward.value};
  for (const LargeReward& reward : largest) {
    Sums& sums = rest[reward.arm];
    sums.squares =
        std::max(sums.squares, sums.sum * sums.sum /
                                   static_cast<double>(std::max<int64_t>(
                                       statistics.delays.Get(reward.arm).Total() - 1, 1)));
  }
  std::optional<Statistics> winsorized;
  for (size_t i = largest.size(); i-- > 0;) {
    const LargeReward& reward = largest[i];
    const double limit = kMaxOutlier * std::sqrt(rest.Total().squares);
    const double value = std::clamp(reward.value, -limit, limit);
    rest[reward.arm] += {0, 1, value, value * value};
    if (value == reward.value) continue;
    if (!winsorized) winsorized = statistics;
    winsorized->Learn(reward.trial(), {.sum = value - reward.value});
    winsorized->losses -= std::max(0.0, value - reward.value);
  }
  if (winsorized) winsorized->learned = std::move(rest);
  return winsorized;
}

}  // namespace banditd
