// Thompson sampling (Thompson, 1933) serves each arm with the posterior probability that it is the
// best. The posterior comes from the rate model, and is sharpened and given an optimistic bonus.
// While the likeliest change point is uncertain, the plan mixes the posteriors with and without it
// by its probability, which is the project's own heuristic. Each arm is also served at least with
// the probability that it has improved unseen.
#pragma once

#include <memory>

#include "server/policy/plan.h"

namespace banditd {

std::unique_ptr<Plan> PlanThompson(const PolicyInput& input);

}  // namespace banditd
