// The transitions that an experiment makes by its own rules: stopping, and making its winner final.
#pragma once

#include "server/engine/definition/definition.h"
#include "server/engine/definition/edits.h"

namespace banditd {

// Whether NextDefinition() can return anything for an experiment with these settings.
bool CanTransition(const v1::Experiment& experiment);

// Whether it can do so just because time has passed.
bool CanTransitionWithoutTraffic(const v1::Experiment& experiment);

// Returns the time after which the leader of a stopped experiment becomes its winner. Returns
// nothing if the experiment is not waiting for that.
std::optional<Millis> WinnerDue(const Definition& definition, const Statistics& statistics);

// Returns the next definition if the stopping rule has fired or a winner has become final, and
// otherwise null. `winner` is kNoArm, or the arm that a plan has proved, or the leader of a plan
// that was made after WinnerDue().
DefinitionPtr NextDefinition(const Definition& definition, const Progress& progress, int winner);

}  // namespace banditd
