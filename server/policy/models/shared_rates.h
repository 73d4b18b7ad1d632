#pragma once

#include <vector>

#include "server/policy/models/rate_model.h"
#include "server/policy/plan.h"

namespace banditd {

struct SharedRate {
  // It is in the clicks of RewardScale.
  double rate = 0;
  double log_variance = 0;
};

// Returns each arm's present rate on the requests that it shares with other arms, or on its own if
// it shares none. A click on arm a, on a request that arm j shared, stands for rates[j] / rates[a]
// clicks that j would have had. So the estimate rests on all the arms' clicks, and an arm with most
// of the traffic is known as well as its own clicks allow. The clicks on targeted requests are
// divided by `targeted_level`.
std::vector<SharedRate> EstimateSharedRates(const PolicyInput& input, const DelayModel& delays,
                                            const Observations& observations,
                                            const RateModel& model, double targeted_level);

// Calls `use(series, other, sums)` for each pair of the history. `series` is that of the served
// arm, or kNoArm where the pair was pruned.
template <typename Use>
void ForEachPair(const History& history, const Observations& observations, Use use) {
  for (size_t i = 0; i < history.periods().size(); ++i) {
    const size_t period = observations.PeriodOf(i);
    for (const auto& [served, others] : history.periods()[i].pairs) {
      const int series = served == kNoArm ? kNoArm : observations.SeriesOf(served, period);
      for (const auto& [other, sums] : others)
        use(series, observations.SeriesOf(other, period), sums);
    }
  }
}

// Returns the mean rate of the series that were clicked, which stands in for a pruned pair's.
double MeanClickedRate(const Observations& observations, const RateModel& model);

}  // namespace banditd
