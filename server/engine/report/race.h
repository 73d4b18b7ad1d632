#pragma once

#include "bandit/v1/report.pb.h"
#include "server/engine/definition/definition.h"
#include "server/policy/models/assessment.h"

namespace banditd {

// `decisions` counts those that the assessment rests on.
v1::Race MakeRace(const Definition& definition, const Assessment::Race& race, double decisions);

}  // namespace banditd
