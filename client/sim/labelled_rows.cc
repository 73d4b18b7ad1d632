#include "client/sim/labelled_rows.h"

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "client/files/scalars.h"
#include "server/base/invalid.h"
#include "server/base/read_file.h"
#include "server/base/utf8.h"

namespace banditd {

absl::StatusOr<std::vector<LabelledRow>> ParseLabelledRows(const std::string& text) {
  if (!IsUtf8(text)) return absl::InvalidArgumentError("is not UTF-8");
  // In a file with semicolons a comma is a decimal separator. It stays in its cell, where
  // ParseNumber() refuses it.
  const absl::ByAnyChar separators(absl::StrContains(text, ';') ? " \t;" : " \t,");
  std::vector<LabelledRow> rows;
  int number = 0;
  for (const std::string& line : SplitLines(text)) {
    const std::string location = absl::StrCat("line ", ++number);
    const std::vector<std::string> cells = absl::StrSplit(line, separators, absl::SkipEmpty());
    if (cells.empty()) continue;
    if (cells.size() < 2 || (!rows.empty() && cells.size() != rows[0].numbers.size() + 1)) {
      return Invalid(location, "needs the same count of numbers as every line, and then a label");
    }
    rows.push_back({.label = cells.back()});
    for (size_t i = 0; i + 1 < cells.size(); ++i) {
      const absl::StatusOr<double> value = ParseNumber(cells[i]);
      if (!value.ok()) return Invalid(location, value.status().message());
      rows.back().numbers.push_back(*value);
    }
  }
  if (rows.empty()) return absl::InvalidArgumentError("has no rows");
  return rows;
}

}  // namespace banditd
