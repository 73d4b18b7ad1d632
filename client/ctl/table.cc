#include "client/ctl/table.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"

namespace banditd {
namespace {

size_t CountCharacters(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string Render(const Table& rows, const std::string& alignment) {
  Table cells = rows;
  std::vector<size_t> widths(alignment.size());
  for (auto& row : cells) {
    for (size_t i = 0; i < row.size(); ++i) {
      if (std::ranges::any_of(row[i], absl::ascii_iscntrl))
        row[i] = absl::Utf8SafeCHexEscape(row[i]);
      widths[i] = std::max(widths[i], CountCharacters(row[i]));
    }
  }
  std::string text;
  for (const auto& row : cells) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - CountCharacters(row[i]), ' ');
      line += (alignment[i] == 'l' ? row[i] + padding : padding + row[i]) + "  ";
    }
    absl::StripTrailingAsciiWhitespace(&line);
    text += line + "\n";
  }
  return text;
}

void DropEmptyColumn(ptrdiff_t column, Table& table) {
  if (std::any_of(table.begin() + 1, table.end(),
                  [&](const auto& row) { return !row[column].empty(); }))
    return;
  for (auto& row : table) row.erase(row.begin() + column);
}

}  // namespace banditd
