#pragma once

#include <optional>
#include <vector>

#include "server/policy/plan.h"

namespace banditd {

// Returns the value from which mean rewards are measured. It is 0 unless negative rewards have come
// in earnest, whatever `reward.min` allows. Otherwise it is at least low enough that the mean
// reward, measured from it, is the rewards' mean magnitude.
double RewardOrigin(const PolicyInput& input);

// Every kind of reward is rescaled into "clicks" whose variance equals their mean, so that one
// quasi-Poisson model serves all three kinds:
//   clicks = weight * (sum of rewards - origin * exposure) / unit
// An arm's exposure is multiplied by its weight too, so weights leave its rate as it is.
struct RewardScale {
  static RewardScale Of(const PolicyInput& input);

  // Converts a rate of clicks back into a mean reward.
  double Reward(double rate) const { return origin + unit * rate; }

  double origin = 0;
  double unit = 1;
  // For each arm, the reciprocal of its dispersion, which is its variance over mean in units.
  std::vector<double> weights;
};

// Returns a copy of the statistics in which no reward outweighs all smaller ones together, or
// nothing if that is so already.
std::optional<Statistics> Winsorize(const Statistics& statistics);

}  // namespace banditd
