#include "server/policy/models/arm_priors.h"

#include <algorithm>
#include <cmath>

namespace banditd {
namespace {

// A prior counts as at most kMaxPriorClicks clicks, and as half of that once the experiment has had
// kFadeClicks of its own for each arm with a prior. Both were chosen on
// tests/bench/priors_bench.cc.
constexpr double kMaxPriorClicks = 30;
constexpr double kFadeClicks = 30;

// Estimates by the method of moments the variance of the log ratio between an arm's rate and its
// prior's. With o an arm's clicks, e those that its prior expects, and m their mean,
//   E[(o - e)^2] = m + m^2 conflict
// One standard error is taken off, so that chance seldom weakens a right prior.
double EstimateConflict(const PolicyInput& input, const RewardScale& scale) {
  const std::vector<double> pending = DelayModel(input).PendingSelections();
  double excess = 0;
  double weight = 0;
  double variance = 0;
  for (const ArmPrior& prior : input.priors) {
    const Sums& sums = input.statistics.learned.Get(prior.arm);
    const double count = CountValues(input.experiment.reward().kind(), sums,
                                     static_cast<double>(sums.selections) - pending[prior.arm]);
    const double o = std::max(sums.sum - scale.origin * count, 0.0) / scale.unit;
    const double e = std::max(prior.mean - scale.origin, 0.0) * count / scale.unit;
    const double m = (o + e) / 2;
    excess += ((o - e) * (o - e) - m) / (m + 1);
    weight += m * m / (m + 1);
    variance += (m + 2 * m * m) / ((m + 1) * (m + 1));
  }
  return weight > 0 ? std::max(excess - std::sqrt(variance), 0.0) / weight : 0;
}

}  // namespace

// With level the greater of an arm's prior mean and the mean of all priors, from the origin:
//   clicks = selections * level / unit
//   1 / discount = (1 + clicks (1 / kMaxPriorClicks + conflict)) (1 + own_clicks / (kFadeClicks
//   priors))
std::vector<ArmPrior> DiscountPriors(const PolicyInput& input, const RewardScale& scale) {
  std::vector<ArmPrior> priors(input.priors.begin(), input.priors.end());
  const auto count = static_cast<double>(priors.size());
  double mean_level = 0;
  for (const ArmPrior& prior : priors) mean_level += std::abs(prior.mean - scale.origin) / count;
  // Priors with no reward at all say nothing of which arm is better.
  if (mean_level == 0) return {};
  const double conflict = EstimateConflict(input, scale);
  const auto own_clicks = static_cast<double>(input.statistics.learned.Total().rewards);
  for (ArmPrior& prior : priors) {
    const double level = std::max(std::abs(prior.mean - scale.origin), mean_level);
    const double clicks = prior.selections * level / scale.unit;
    prior.selections /=
        (1 + clicks * (1 / kMaxPriorClicks + conflict)) * (1 + own_clicks / (kFadeClicks * count));
  }
  return priors;
}

void PrependPriors(const PolicyInput& input, Observations& observations) {
  const RewardScale& scale = observations.scale;
  std::vector<Observations::Cell> cells;
  for (const auto& [arm, selections, mean] : DiscountPriors(input, scale))
    cells.push_back(
        {arm, selections, selections * std::max(mean - scale.origin, 0.0) / scale.unit});
  if (cells.empty()) return;
  observations.cells.insert(observations.cells.begin(), cells.begin(), cells.end());
  for (Observations::End& end : observations.ends) end.cells += cells.size();
  observations.ends.insert(observations.ends.begin(), {cells.size()});
}

}  // namespace banditd
