#pragma once

#include "bandit/v1/experiments.pb.h"
#include "server/engine/api/engine_parts.h"

namespace banditd {

absl::StatusOr<v1::ListTotalsResponse> ListTotals(const EngineParts& parts,
                                                  const v1::ListTotalsRequest& request,
                                                  const Scope& scope);

}  // namespace banditd
