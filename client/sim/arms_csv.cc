#include "client/sim/arms_csv.h"

#include <algorithm>
#include <array>
#include <boost/tokenizer.hpp>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/sim/scalars.h"
#include "server/engine/status_macros.h"
#include "server/engine/text.h"
#include "server/engine/validation.h"

namespace banditd {
namespace {

using Cells = std::vector<std::string>;

Cells Split(absl::string_view line, char separator) {
  using Separator = boost::escaped_list_separator<char>;
  const std::string text(line);
  Cells cells;
  for (const std::string& cell :
       boost::tokenizer<Separator>(text, Separator("", std::string(1, separator), "\""))) {
    cells.emplace_back(absl::StripAsciiWhitespace(cell));
  }
  return cells;
}

struct Header {
  char separator;
  size_t width;
  size_t arm;
  size_t impressions;
  size_t clicks;
  // `width` if there is none.
  size_t test;
};

std::optional<Header> AsHeader(absl::string_view line) {
  for (const char separator : {',', ';', '\t', '|'}) {
    Cells names = Split(line, separator);
    std::ranges::transform(names, names.begin(), FoldKey);
    const auto find = [&](const char* name) -> size_t {
      return std::ranges::find(names, name) - names.begin();
    };
    const Header header{separator,      names.size(),
                        find("arm"),    find("impressions"),
                        find("clicks"), std::min(find("test"), find("testid"))};
    if (std::max({header.arm, header.impressions, header.clicks}) < names.size()) return header;
  }
  return std::nullopt;
}

absl::StatusOr<double> ParseCount(const std::string& place, const char* column,
                                  const std::string& text) {
  const absl::StatusOr<int64_t> count = ParseInteger(text);
  // In some countries 12.000 is twelve thousand.
  const bool ambiguous = absl::EndsWith(text, ".000");
  if (count.ok() && *count >= 0 && !ambiguous) return static_cast<double>(*count);
  return Invalid(place, column, ": ", Quote(text),
                 " is not a count; write it like 12000, with no separators");
}

absl::StatusOr<sim::World::Arm> ParseArm(const std::string& place, const Header& header,
                                         const Cells& cells) {
  ASSIGN_OR_RETURN(const double impressions,
                   ParseCount(place, "impressions", cells[header.impressions]));
  ASSIGN_OR_RETURN(const double clicks, ParseCount(place, "clicks", cells[header.clicks]));
  if (impressions == 0 || clicks > impressions) {
    return Invalid(place, clicks, " clicks in ", impressions, " impressions is not a rate");
  }
  const std::string& name = cells[header.arm];
  if (name.empty() || FoldKey(name) == "total") {
    return Invalid(place, Quote(name), " is not an arm; remove any row of totals");
  }
  sim::World::Arm arm;
  arm.set_name(name);
  arm.set_ctr(std::min(1.0, (clicks + 0.5) / impressions));
  return arm;
}

}  // namespace

absl::StatusOr<std::vector<Lineup>> ParseArmsCsv(const std::string& text) {
  if (!IsUtf8(text)) return absl::InvalidArgumentError("is not UTF-8; save it as CSV in UTF-8");
  const std::string lines =
      absl::StrReplaceAll(absl::StripPrefix(text, "\xEF\xBB\xBF"), {{"\r\n", "\n"}, {"\r", "\n"}});
  std::optional<Header> header;
  std::vector<Lineup> lineups;
  absl::flat_hash_map<std::string, size_t> tests;
  absl::flat_hash_set<std::pair<std::string, std::string>> seen;
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
    const std::string place = absl::StrCat("line ", ++number);
    if (!header) {
      header = AsHeader(line);
      continue;
    }
    Cells cells = Split(line, header->separator);
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (cells.empty()) continue;
    if (cells.size() > header->width) return Invalid(place, "has more cells than the header");
    cells.resize(header->width + 1);
    ASSIGN_OR_RETURN(sim::World::Arm arm, ParseArm(place, *header, cells));
    if (!seen.emplace(cells[header->test], arm.name()).second) {
      return Invalid(place, "the arm ", Quote(arm.name()), " has an earlier row");
    }
    const size_t test = tests.try_emplace(cells[header->test], tests.size()).first->second;
    lineups.resize(tests.size());
    lineups[test].push_back(std::move(arm));
  }
  if (!lineups.empty()) return lineups;
  return absl::InvalidArgumentError(
      header ? "has no rows" : "has no header with the columns arm, impressions and clicks");
}

}  // namespace banditd
