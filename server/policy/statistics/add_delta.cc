#include "server/policy/statistics/add_delta.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "server/policy/statistics/forget_arms.h"

namespace banditd {
namespace {

// A count falls below zero only if a reset and a decision raced on two clocks.
void Tidy(int /*arm*/, Sums& sums) {
  if (sums.rewards <= 0) sums = {.selections = sums.selections};
  sums.squares = std::max(sums.squares, 0.0);
}

void Tidy(DenseSums& weights) {
  for (double& weight : weights.values) weight = std::max(weight, 0.0);
}

void Tidy(PeriodSums& period) {
  period.arms.ForEach([](int arm, Sums& sums) { Tidy(arm, sums); });
  period.targeted.ForEach([](int arm, Sums& sums) { Tidy(arm, sums); });
  period.pairs.ForEach([&](int served, auto& others) {
    const bool is_rewarded = served == kNoArm || period.targeted.Get(served).rewards > 0;
    others.ForEach([&](int /*other*/, PairSums& sums) {
      sums.exposure = std::max(sums.exposure, 0.0);
      if (!is_rewarded) sums = {.exposure = sums.exposure};
    });
  });
}

// A pass over the contexts may be long, so it is made only after a score was taken back.
bool TakesBackContexts(const Statistics& delta) {
  const auto is_negative = [](double value) { return value < 0; };
  return std::ranges::any_of(delta.context.history.periods(), [&](const auto& period) {
    return std::ranges::any_of(period.arms, [&](const auto& entry) {
      return std::ranges::any_of(entry.second.pairs.values, is_negative) ||
             std::ranges::any_of(entry.second.targeted.values, is_negative);
    });
  });
}

// Sums with no reward left become exactly zero, and none that cannot be negative is.
void Tidy(const Statistics& delta, Statistics& statistics) {
  statistics.learned.ForEach([](int arm, Sums& sums) { Tidy(arm, sums); });
  statistics.squares_errors.RemoveIf(
      [&](int arm, double /*error*/) { return statistics.learned.Get(arm).rewards == 0; });
  statistics.history.ForEachContent([](PeriodSums& period) { Tidy(period); });
  statistics.delays.ForEach([](int /*arm*/, Delays& delays) {
    delays.RemoveIf([](int /*bucket*/, int64_t count) { return count <= 0; });
  });
  statistics.delays.RemoveIf([](int /*arm*/, const Delays& delays) { return delays.empty(); });
  statistics.lift.RemoveIf(
      [](bool /*held_out*/, const LiftSums& sums) { return sums.rewards <= 0; });
  statistics.losses = std::max(statistics.losses, 0.0);
  Tidy(statistics.shared_requests);
  if (!TakesBackContexts(delta)) return;
  statistics.context.history.ForEachContent([](ContextPeriodSums& period) {
    period.arms.ForEach([](int /*arm*/, RegressionSums& sums) {
      Tidy(sums.pairs);
      Tidy(sums.targeted);
    });
  });
}

// The ranges of numeric features stay, since decision ids refer to them.
void Reset(int reset, Statistics& statistics) {
  const auto is_reset = [&](int arm, const auto& /*sums*/) {
    return reset == kNoArm || arm == reset;
  };
  const auto has_reset = [&](std::pair<int, int> arms, const auto& sums) {
    return is_reset(arms.first, sums) || is_reset(arms.second, sums);
  };
  for (ArmSums* arms : {&statistics.learned, &statistics.raw_only}) {
    for (const auto& [arm, sums] : *arms) {
      if (is_reset(arm, sums))
        statistics.unlearned[arm] += {sums.selections, sums.rewards, sums.sum};
    }
    arms->RemoveIf(is_reset);
  }
  statistics.squares_errors.RemoveIf(is_reset);
  statistics.delays.RemoveIf(is_reset);
  statistics.evidence.bets.RemoveIf(has_reset);
  statistics.evidence.shown.RemoveIf(has_reset);
  std::erase_if(statistics.largest.rewards,
                [&](const LargeReward& reward) { return is_reset(reward.arm, reward); });

  if (reset == kNoArm) {
    if (statistics.started == 0 && !statistics.history.periods().empty())
      statistics.started = statistics.history.periods().front().first;
    statistics.history = {};
    statistics.context.history = {};
    statistics.shared_requests = {};
    statistics.lift = {};
    statistics.losses = 0;
    return;
  }
  // Losses are not kept by arm. The other arms' are half of sum(|y|) - sum(y), and by the
  // Cauchy-Schwarz inequality sum(|y|) is at most sqrt(rewards * squares).
  double most_losses = 0;
  for (const auto& [arm, sums] : statistics.learned)
    most_losses += (std::sqrt(static_cast<double>(sums.rewards) * sums.squares) - sums.sum) / 2;
  statistics.losses = std::clamp(most_losses, 0.0, statistics.losses);
  for (LargeReward& reward : statistics.largest.rewards)
    ForgetArms([&](int arm) { return arm == reset; }, reward.rivals, reward.peers);
  statistics.history.ForEachContent([&](PeriodSums& period) {
    period.arms.RemoveIf(is_reset);
    period.targeted.RemoveIf(is_reset);
    period.pairs.RemoveIf(is_reset);
    period.pairs.ForEach([&](int /*served*/, auto& others) { others.RemoveIf(is_reset); });
  });
  statistics.context.history.ForEachContent(
      [&](ContextPeriodSums& period) { period.arms.RemoveIf(is_reset); });
  if (reset < std::ssize(statistics.shared_requests.values))
    statistics.shared_requests.values[reset] = 0;
}

}  // namespace

void AddDelta(const Statistics& delta, Statistics& statistics) {
  statistics += delta;
  for (int metric = kReward; metric <= std::ssize(statistics.metrics); ++metric) {
    if (delta.Of(metric).takes_back) Tidy(delta.Of(metric), statistics.Of(metric));
    for (const int arm : delta.reset_arms) Reset(arm, statistics.Of(metric));
  }
  for (const int metric : delta.removed_metrics) statistics.Of(metric) = {};
}

}  // namespace banditd
