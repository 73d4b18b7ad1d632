#pragma once

#include "server/policy/models/rate_model.h"

namespace banditd {

// The variance, between arms, of the logarithm of the quality of their targeted traffic, until it
// is estimated. It is a judgement: placements can differ by a factor of ten, and with a quarter of
// this value an arm that also ran alone on a poor one was sometimes dropped for good.
inline constexpr double kUnknownQualityVariance = 2;

// Returns the posterior mean of that variance, given a model that was fitted with the value above.
// It weighs how far each series' pooled rate is from the rate that its wins give, as in Hausman's
// test (1978).
double EstimateQualityVariance(const RateModel& model);

}  // namespace banditd
