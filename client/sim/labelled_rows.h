#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace banditd {

struct LabelledRow {
  std::vector<double> numbers;
  std::string label;
};

// Lines of numbers that end in a label, parted by spaces, tabs, commas or semicolons. There is no
// header.
absl::StatusOr<std::vector<LabelledRow>> ParseLabelledRows(const std::string& text);

}  // namespace banditd
