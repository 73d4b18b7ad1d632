#pragma once

#include "server/engine/definition/definition.h"

namespace banditd {

// Gives each metric that is not new the kind and the window that it has, where `next` leaves them
// out.
void CarryOverMetrics(const v1::Experiment& before, v1::Experiment& next);

// Numbers the record's new metrics, and refuses a name that was used before or an edit of a kind or
// a window. The record's experiment must be valid.
absl::Status RegisterMetrics(const v1::Experiment& before, Millis now, stored::Definition& record);

// Returns the numbers of the metrics that `current` has and `next` lacks.
std::vector<int> RemovedMetrics(const Definition& current, const Definition& next);

}  // namespace banditd
