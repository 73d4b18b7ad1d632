#include "server/policy/models/arm_priors.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace banditd {
namespace {

// A prior counts as at most kMaxPriorClicks clicks, and as half of that once the experiment has had
// kFadeClicks of its own for each arm with a prior. Both were chosen on
// tests/bench/priors_bench.cc.
const double kMaxPriorClicks = getenv("PK") ? atof(getenv("PK")) : 30;
const double kFadeClicks = getenv("PF") ? atof(getenv("PF")) : 30;

}  // namespace

// With level the greater of an arm's prior mean and the mean of all priors, from the origin:
//   clicks = selections * level / unit
//   discount = 1 / (1 + clicks / kMaxPriorClicks) / (1 + own_clicks / (kFadeClicks * priors))
std::vector<ArmPrior> DiscountPriors(const PolicyInput& input, const RewardScale& scale) {
  std::vector<ArmPrior> priors(input.priors.begin(), input.priors.end());
  const auto count = static_cast<double>(priors.size());
  double mean_level = 0;
  for (const ArmPrior& prior : priors) mean_level += std::abs(prior.mean - scale.origin) / count;
  // Priors with no reward at all say nothing of which arm is better.
  if (mean_level == 0) return {};
  const auto own_clicks = static_cast<double>(input.statistics.learned.Total().rewards);
  for (ArmPrior& prior : priors) {
    const double level = std::max(std::abs(prior.mean - scale.origin), mean_level);
    const double clicks = prior.selections * level / scale.unit;
    prior.selections /= (1 + clicks / kMaxPriorClicks) * (1 + own_clicks / (kFadeClicks * count));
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
