#pragma once

#include <cstdint>
#include <istream>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace banditd {

struct ListedRetraction {
  std::string decision_id;
  std::string metric;
  std::string event_id;
  // It is 0 for one that is not from a file.
  int64_t line = 0;
};

// Visits the rows of what a fraud filter writes: an id on each line, or else CSV with a column
// decision_id, and perhaps metric and event_id.
absl::Status ReadRetractionList(std::istream& input,
                                absl::FunctionRef<absl::Status(ListedRetraction)> visit);

}  // namespace banditd
