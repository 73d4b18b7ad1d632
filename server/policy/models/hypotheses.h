// The explanations of a history that a report weighs. A rate that moves while its arm has most of
// the traffic may be the arm's own or the base rate's, and a change point may be suspected long
// before it is certain. One model would hide that doubt.
#pragma once

#include <span>
#include <vector>

#include "server/policy/models/observations.h"
#include "server/policy/models/rate_model.h"

namespace banditd {

struct Hypothesis {
  // They are split at this hypothesis's change points.
  Observations observations;
  RateModel model;
  double probability;
};

// The first compares arms only within periods and pairs, and has only the change points that such
// comparisons prove. The probabilities sum to 1.
std::vector<Hypothesis> FitHypotheses(Observations observations, std::span<const int> active);

}  // namespace banditd
