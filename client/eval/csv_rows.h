#pragma once

#include <memory>

#include "client/eval/rows.h"

namespace banditd {

struct CsvColumns {
  std::string arm = "arm";
  std::string reward = "reward";
  std::string probability = "probability";
  // One whose cells are all numbers or empty is a number, and any other a category.
  std::vector<std::string> features;
};

// A column named `eligible`, as `banditctl export` writes it, is heeded too.
absl::StatusOr<std::unique_ptr<RowSource>> OpenCsvRows(const std::string& path, CsvColumns columns);

}  // namespace banditd
