#include "client/files/csv_writer.h"

#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace banditd {

std::string EscapeFormula(absl::string_view text) {
  return absl::StrCat(!text.empty() && absl::StrContains("=+-@\t\r", text[0]) ? "'" : "", text);
}

absl::string_view UnescapeFormula(absl::string_view text) {
  return absl::StartsWith(text, "'") && EscapeFormula(text.substr(1)) == text ? text.substr(1)
                                                                              : text;
}

CsvWriter& CsvWriter::Add(absl::string_view text) {
  const std::string escaped = EscapeFormula(text);
  // Readers drop the spaces around a cell that is not quoted.
  if (escaped.find_first_of(",;\"\t\r\n") == std::string::npos &&
      absl::StripAsciiWhitespace(escaped) == escaped) {
    absl::StrAppend(&row_, escaped, ",");
  } else {
    absl::StrAppend(&row_, "\"", absl::StrReplaceAll(escaped, {{"\"", "\"\""}}), "\",");
  }
  return *this;
}

CsvWriter& CsvWriter::Add(double number) {
  std::array<char, 32> digits{};
  const bool whole = std::abs(number) < 1e18 && number == std::trunc(number);
  const auto written =
      whole ? std::to_chars(digits.begin(), digits.end(), static_cast<int64_t>(number))
            : std::to_chars(digits.begin(), digits.end(), number);
  row_.append(digits.data(), written.ptr).push_back(',');
  return *this;
}

void CsvWriter::EndRow() {
  row_.back() = '\n';
  out_ << row_;
  row_.clear();
}

}  // namespace banditd
