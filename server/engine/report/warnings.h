#pragma once

#include "bandit/v1/report.pb.h"
#include "server/engine/definition/definition.h"
#include "server/policy/models/assessment.h"

namespace banditd {

// Adds a sentence for each sign that rewards are being lost, or that the figures rest on too
// little.
void AddWarnings(const Definition& definition, const Statistics& statistics,
                 const Assessment& assessment, v1::Report& report);

}  // namespace banditd
