#include "client/sim/labelled_rows.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "client/files/scalars.h"
#include "server/base/invalid.h"
#include "server/base/read_file.h"
#include "server/base/utf8.h"

namespace banditd {
namespace {

// Commas part the cells, unless something else does: then they are inside numbers.
std::vector<std::string> SplitCells(absl::string_view line) {
  const auto split = [&](const char* separators) -> std::vector<std::string> {
    return absl::StrSplit(line, absl::ByAnyChar(separators), absl::SkipEmpty());
  };
  std::vector<std::string> cells = split(" \t;");
  const auto touches_comma = [](const std::string& cell) {
    return cell.front() == ',' || cell.back() == ',';
  };
  return cells.size() > 1 && std::ranges::none_of(cells, touches_comma) ? cells : split(" \t,");
}

}  // namespace

absl::StatusOr<std::vector<LabelledRow>> ParseLabelledRows(const std::string& text) {
  if (!IsUtf8(text)) return absl::InvalidArgumentError("is not UTF-8");
  std::vector<LabelledRow> rows;
  int number = 0;
  for (const std::string& line : SplitLines(text)) {
    const std::string location = absl::StrCat("line ", ++number);
    const std::vector<std::string> cells = SplitCells(line);
    if (cells.empty()) continue;
    if (cells.size() < 2 || (!rows.empty() && cells.size() != rows[0].numbers.size() + 1)) {
      return Invalid(location, "needs the same count of numbers as every line, and then a label");
    }
    rows.push_back({.label = cells.back()});
    for (size_t i = 0; i + 1 < cells.size(); ++i) {
      const absl::StatusOr<double> value = ParseCellNumber(cells[i], absl::StrContains(line, ';'));
      if (!value.ok()) return Invalid(location, value.status().message());
      rows.back().numbers.push_back(*value);
    }
  }
  if (rows.empty()) return absl::InvalidArgumentError("has no rows");
  return rows;
}

}  // namespace banditd
