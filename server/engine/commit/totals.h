// Raw hourly totals. They are part of each delta, and a checkpoint moves them from memory into rows
// of their own, so they cost no write for each commit and no memory as they age.
#pragma once

#include "bandit/v1/experiments.pb.h"
#include "server/engine/commit/store.h"
#include "server/engine/serving/experiment.h"

namespace banditd {

// Adds `hours` to those in the store, and erases any past the retention.
absl::Status StoreHours(Store& store, uint64_t uid, const HourlySums& hours, Millis now);

// Call it inside a transaction, so that each sum is in either `view` or the store and not in both.
absl::StatusOr<v1::ListTotalsResponse> ListTotals(Store& store, const Experiment& experiment,
                                                  Millis now, const v1::ListTotalsRequest& request);

// Returns the start of an hour since the epoch, in RFC 3339.
std::string FormatHour(int64_t hour);

}  // namespace banditd
