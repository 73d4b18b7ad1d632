#pragma once

#include <optional>
#include <utility>

#include "bandit/v1/report.pb.h"
#include "server/engine/definition/definition.h"
#include "server/policy/models/assessment.h"

namespace banditd {

// Two of the report's segments, by index, that have different best arms.
using Crossover = std::pair<int, int>;

// For a contextual experiment: adds each segment's leader to the report, and makes the assessment
// compare the arms on the same average request, whichever requests each was really given. Returns
// the clearest crossover, if one is clear.
std::optional<Crossover> AssessByContext(const Definition& definition, const PolicyInput& input,
                                         Assessment& assessment, v1::Report& report);

}  // namespace banditd
