#pragma once

#include <optional>
#include <utility>

#include "bandit/v1/report.pb.h"
#include "server/engine/definition/definition.h"
#include "server/policy/models/context_model.h"

namespace banditd {

// Two of the report's segments, by index, that have different best arms.
using Crossover = std::pair<int, int>;

// Adds each segment's leader to the report. Returns the clearest crossover, if one is clear.
std::optional<Crossover> AddSegments(const Definition& definition, const PolicyInput& input,
                                     const ContextModel& model, v1::Report& report);

}  // namespace banditd
