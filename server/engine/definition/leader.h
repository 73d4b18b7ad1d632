// Ranking an experiment's arms by a plan.
#pragma once

#include <vector>

#include "server/engine/definition/definition.h"

namespace banditd {

// Returns each active arm's mean times its typical bid, on an average request.
std::vector<double> TypicalValues(const Plan& plan, const Definition& definition,
                                  const Statistics& statistics);
// Returns the active arms that have not ended, or all of them if all have.
std::vector<int> ArmsInPlay(const Definition& definition, Millis now);
// Returns the arm in play with the highest typical value, or kNoArm if none is active.
int LeaderOf(const Plan& plan, const Definition& definition, const Statistics& statistics);

}  // namespace banditd
