#pragma once

#include <cstdint>

#include "bandit/v1/report.pb.h"
#include "server/engine/definition/definition.h"
#include "server/policy/models/assessment.h"

namespace banditd {

// `decisions` counts those made while running.
v1::Race DescribeRace(const Definition& definition, const Assessment::Race& race,
                      int64_t decisions);

}  // namespace banditd
