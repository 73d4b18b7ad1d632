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
  // It is 0 for one that only widens intervals.
  double probability = 0;
};

// Returns fits that compare arms only within periods and pairs, with probabilities that sum to 1.
// The first has only the change points that such comparisons prove. A second has one that a plan
// suspects.
std::vector<Hypothesis> FitHypotheses(Observations observations, std::span<const int> active);

// Returns fits that an interval should allow for, though no verdict may rest on them. They take the
// base rate as steady while the data allow it, and suspect change points more readily.
std::vector<Hypothesis> FitAlternatives(Observations observations, std::span<const int> active);

}  // namespace banditd
