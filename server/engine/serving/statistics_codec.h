#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/engine/serving/statistics_bounds.h"
#include "server/policy/statistics/statistics.h"

namespace banditd {

// These convert to and from a serialized stored::Statistics, without loss. Decoding returns
// DATA_LOSS for anything that `bounds` does not admit.
std::string EncodeStatistics(const Statistics& statistics);
absl::StatusOr<Statistics> DecodeStatistics(absl::string_view bytes,
                                            const StatisticsBounds& bounds = {});

// Leaves out the hourly totals, which a checkpoint moves into rows of their own.
std::string EncodeCheckpoint(const Statistics& statistics);

}  // namespace banditd
