#pragma once

#include <optional>
#include <vector>

#include "server/policy/models/selection_bias.h"
#include "server/policy/numeric/normal.h"
#include "server/policy/plan.h"

namespace banditd {

// The estimates that reports show, which do not depend on the policy. Unlike a plan's posterior,
// this one is not sharpened, and it weighs several hypotheses.
struct Assessment {
  struct Estimate {
    double mean;
    // These bound a 95% credible interval.
    double low;
    double high;
  };
  struct Arm {
    std::optional<Estimate> estimate;
    double probability_best = 0;
    double pending_selections = 0;
    int comparison_group = 0;
    // The number of rewards expected from its selections since the last period in which it had one.
    double missing_rewards = 0;
  };
  // The likeliest arm against the next likeliest. With bids, rates and rewards are times the bid.
  struct Race {
    int leader;
    int rival;
    // The posterior of the logarithm of the ratio of their rates.
    Normal log_ratio;
    // The leader's mean reward, measured from the origin.
    double level;
  };

  static Assessment Of(const PolicyInput& input, const DelayModel& delays,
                       const SelectionBias& bias);

  // The index is the arm number.
  std::vector<Arm> arms;
  std::optional<Race> race;
  // The reward beyond what an equal split would have earned.
  std::optional<Estimate> gain;
  // The number of rewards expected from the decisions since the last period that had one.
  double missing_rewards = 0;
};

// Returns the value nearest to `mean` that a mean of the experiment's rewards can have.
double ClampMean(const PolicyInput& input, double mean);

}  // namespace banditd
