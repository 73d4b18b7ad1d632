// Raw hourly totals. They are part of each delta, and a checkpoint moves them from memory into rows
// of their own, so they cost no write for each commit and no memory as they age.
#pragma once

#include "server/engine/commit/store.h"
#include "server/engine/serving/experiment.h"

namespace banditd {

// Adds `hours` to those in the store, and erases any past the retention.
absl::Status StoreHours(Store& store, uint64_t uid, const HourlySums& hours, Millis now);

struct HourPage {
  HourlySums hours;
  // It has every hour up to before this one.
  int64_t end = 0;
};

// Reads some milliseconds' worth of the hours from `first` to before `end`. Call it inside a
// transaction, so that each sum is in either the experiment or the store and not in both.
absl::StatusOr<HourPage> ReadHourPage(Store& store, const Experiment& experiment, int64_t first,
                                      int64_t end);

// Returns the start of an hour since the epoch, in RFC 3339.
std::string FormatHour(int64_t hour);

}  // namespace banditd
