#include "client/files/scalars.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "google/protobuf/util/time_util.h"
#include "server/base/text.h"

namespace banditd {
namespace {

absl::Status IsNot(absl::string_view text, absl::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat(Quote(text), " is not ", what));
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
