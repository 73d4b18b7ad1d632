#pragma once

#include "bandit/v1/experiments.pb.h"
#include "server/engine/definition/definition.h"

namespace banditd {

// It takes as long as MakeReport(), whose arguments these are.
v1::Summary MakeSummary(const Definition& definition, const Statistics& statistics, Millis now);

// In a list the greatest key comes first, and ties go by name.
int64_t SortKey(const v1::Summary& summary, v1::ListSummariesRequest::Order order);

}  // namespace banditd
