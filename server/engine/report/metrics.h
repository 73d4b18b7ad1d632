#pragma once

#include "bandit/v1/report.pb.h"
#include "server/engine/definition/definition.h"

namespace banditd {

// Adds each metric's figures to a report that has its arms, and warns of each on which the leader
// is clearly behind.
void AddMetrics(const Definition& definition, const Statistics& statistics, Millis now,
                v1::Report& report);

}  // namespace banditd
