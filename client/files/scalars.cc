#include "client/files/scalars.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "google/protobuf/util/time_util.h"
#include "server/base/text.h"

namespace banditd {
namespace {

absl::Status IsNot(absl::string_view text, absl::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat(Quote(text), " is not ", what));
}

// Returns the digits alone, if `mark` parts them into thousands.
std::optional<std::string> Ungroup(absl::string_view text, absl::string_view mark) {
  const std::vector<absl::string_view> groups =
      absl::StrSplit(absl::StripPrefix(text, "-"), absl::ByString(mark));
  for (size_t i = 0; i < groups.size(); ++i) {
    // India puts two digits in each group but the last.
    const size_t least = i == 0 ? 1 : i + 1 < groups.size() ? 2 : 3;
    if (groups[i].size() < least || groups[i].size() > 3 ||
        !std::ranges::all_of(groups[i], absl::ascii_isdigit))
      return std::nullopt;
  }
  if (groups.size() < 2 || groups[0][0] == '0') return std::nullopt;
  return absl::StrReplaceAll(text, {{mark, ""}});
}

std::string Ungroup(absl::string_view text) {
  for (const char* mark : {",", ".", " ", "'", "\u00a0", "\u202f", "\u2019"}) {
    if (std::optional<std::string> digits = Ungroup(text, mark)) return *std::move(digits);
  }
  return std::string(text);
}

std::string WithoutCurrency(absl::string_view text) {
  return std::string(absl::StripAsciiWhitespace(absl::StrReplaceAll(
      text, {{"$", ""}, {"€", ""}, {"£", ""}, {"¥", ""}, {"\u00a0", " "}, {"\u202f", " "}})));
}

}  // namespace

absl::StatusOr<double> ParseNumber(absl::string_view text) {
  if (absl::StrContains(text, '_')) return ParseNumber(absl::StrReplaceAll(text, {{"_", ""}}));
  absl::string_view digits = text;
  const bool percent = absl::ConsumeSuffix(&digits, "%");
  double value = 0;
  if (absl::SimpleAtod(digits, &value) && std::isfinite(value))
    return percent ? value / 100 : value;
  return IsNot(text, "a number; write it like 0.005, with a point and no separators");
}

absl::StatusOr<int64_t> ParseInteger(absl::string_view text) {
  const absl::StatusOr<double> value = ParseNumber(text);
  if (value.ok() && std::abs(*value) <= 0x1p53 && *value == std::trunc(*value)) {
    return static_cast<int64_t>(*value);
  }
  return IsNot(text, "a whole number; write it like 100000, with no separators");
}

absl::StatusOr<double> ParseCellNumber(absl::string_view text, bool commas_are_decimal) {
  absl::StatusOr<double> plain = ParseNumber(text);
  if (plain.ok()) return plain;
  const std::string bare = WithoutCurrency(text);
  size_t point = bare.find_last_of(".,");
  if (point != std::string::npos && bare.find(bare[point]) != point) point = std::string::npos;
  if (point != std::string::npos && !commas_are_decimal && Ungroup(bare, ","))
    return IsNot(text, "clear, as its comma may mark thousands or decimals; write 1250 or 1.25");
  const absl::StatusOr<double> value =
      ParseNumber(Ungroup(bare.substr(0, point)) +
                  (point == std::string::npos ? "" : "." + bare.substr(point + 1)));
  return value.ok() ? value : plain;
}

bool HasPointBeforeThousands(absl::string_view text) {
  return Ungroup(WithoutCurrency(text), ".").has_value();
}

absl::StatusOr<int64_t> ParseCellCount(absl::string_view text) {
  const absl::StatusOr<int64_t> count = ParseInteger(Ungroup(text));
  // 12.000 may be twelve, or twelve thousand.
  const bool ambiguous = absl::EndsWith(text, ".000") && text.size() <= 7;
  if (count.ok() && *count >= 0 && !ambiguous) return *count;
  return IsNot(text, "a count; write it like 12000, with no separators");
}

bool IsMissing(absl::string_view text) {
  return std::ranges::any_of(
      std::array{"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-", "--", "?"},
      [&](const char* word) { return absl::EqualsIgnoreCase(text, word); });
}

absl::StatusOr<google::protobuf::Duration> ParseDuration(absl::string_view text) {
  const std::string plain = absl::StrReplaceAll(absl::AsciiStrToLower(text), {{" ", ""}});
  absl::string_view rest = plain;
  double days = 0;
  const size_t d = rest.find('d');
  if (d != absl::string_view::npos && absl::SimpleAtod(rest.substr(0, d), &days)) {
    rest = d + 1 == rest.size() ? "0" : rest.substr(d + 1);
  }
  absl::Duration duration;
  if (absl::ParseDuration(rest, &duration)) {
    duration += absl::Hours(24) * days;
    if (duration >= absl::ZeroDuration() && duration < absl::Hours(24 * 365 * 100)) {
      return google::protobuf::util::TimeUtil::NanosecondsToDuration(
          absl::ToInt64Nanoseconds(duration));
    }
  }
  return IsNot(text, "a duration; write it with a unit, like 600s, 10m, 24h or 7d");
}

std::string FoldKey(absl::string_view key) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(key), {{"_", ""}, {"-", ""}, {" ", ""}});
}

}  // namespace banditd
