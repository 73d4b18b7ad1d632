// The changes that an experiment makes to itself.
#pragma once

#include "server/engine/definition.h"
#include "server/engine/edits.h"

namespace banditd {

// The arm that the evidence rule has proved under this definition, or kNoArm.
int ProvenWinner(const Definition& definition, const Statistics& statistics);

// Whether the experiment may change with no more traffic.
bool WaitsOnTime(const v1::Experiment& experiment);

// The next definition if the stopping rule has fired or a winner has become final; otherwise null.
// `proven` is ProvenWinner(), which the caller may have kept.
DefinitionPtr Settle(const Definition& definition, const Statistics& statistics,
                     const Progress& progress, int proven);

}  // namespace banditd
