#pragma once

#include <memory>

#include "client/eval/rows.h"

namespace banditd {

struct CsvColumns {
  std::string arm = "arm";
  std::string reward = "reward";
  std::string probability = "probability";
  // A feature whose cells are all numbers or empty is numeric. Any other is categorical.
  std::vector<std::string> features;
};

// Opens a CSV file of logged decisions. It also reads the columns `eligible`, `reason`, `confirmed`
// and `awaits_impression`, as `banditctl export` writes them, if they are present.
absl::StatusOr<std::unique_ptr<RowSource>> OpenCsvRows(const std::string& path, CsvColumns columns);

}  // namespace banditd
