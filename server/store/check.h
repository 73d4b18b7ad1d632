#pragma once

#include <cstdint>
#include <string>

#include "server/store/connection.h"

namespace banditd {

struct CheckSummary {
  int64_t version = 0;
  int64_t experiments = 0;
  int64_t rows = 0;
  // The rows that were written in format 1. They are only checked to be plausible.
  int64_t rows_without_checksum = 0;
  int64_t faults = 0;
};

// Reads one moment of a whole store, which may be live or of an older format, and changes nothing.
// It gives `report` a sentence for each fault. An error means that it could not read to the end.
absl::StatusOr<CheckSummary> CheckStore(Connection& connection,
                                        absl::FunctionRef<void(const std::string&)> report);

}  // namespace banditd
