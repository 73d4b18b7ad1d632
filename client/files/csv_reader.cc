#include "client/files/csv_reader.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/files/scalars.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace banditd {
namespace {

// These limits are judgements. They allow any plausible export, and soon stop on a file that has no
// header or an unclosed quote.
constexpr int kMaxLinesAboveHeader = 100;
constexpr size_t kMaxRowBytes = size_t{1} << 20;
constexpr std::string_view kSeparators = ",;\t|";

}  // namespace

bool CsvReader::ReadLine(std::string& line) {
  ++line_number_;
  return static_cast<bool>(std::getline(input_, line, line_end_));
}

// No CSV library is packaged by both Debian and conda-forge.
void CsvReader::Split() {
  cells_.clear();
  unquoted_.clear();
  // Reserving prevents reallocation, so the cells that point into the buffer stay valid.
  unquoted_.reserve(line_.size());
  for (absl::string_view rest = line_;; rest.remove_prefix(1)) {
    absl::string_view cell = rest.substr(0, rest.find(separator_));
    if (absl::StrContains(cell, '"')) {
      cell = Unquote(rest);
    } else {
      rest.remove_prefix(cell.size());
    }
    cells_.push_back(cell);
    if (rest.empty()) return;
  }
}

absl::string_view CsvReader::Unquote(absl::string_view& rest) {
  const size_t begin = unquoted_.size();
  for (bool quoted = false; !rest.empty() && (quoted || rest[0] != separator_);) {
    if (absl::ConsumePrefix(&rest, "\"")) {
      const bool doubled = quoted && absl::ConsumePrefix(&rest, "\"");
      if (doubled) unquoted_ += '"';
      quoted ^= !doubled;
      continue;
    }
    const size_t size = quoted ? std::min(rest.find('"'), rest.size()) : 1;
    unquoted_.append(rest.data(), size);
    rest.remove_prefix(size);
  }
  return absl::string_view(unquoted_).substr(begin);
}

absl::Status CsvReader::Rewind() {
  line_number_ = 0;
  input_.clear();
  input_.seekg(0);
  std::string start(4096, '\0');
  start.resize(input_.read(start.data(), std::ssize(start)).gcount());
  if (absl::StrContains(start, '\0'))
    return absl::InvalidArgumentError("is not UTF-8; save it as CSV in UTF-8");
  if (absl::StrContains(start, '\r') && !absl::StrContains(start, '\n')) line_end_ = '\r';
  input_.clear();
  if (!input_.seekg(absl::StartsWith(start, kByteOrderMark) ? std::ssize(kByteOrderMark) : 0)) {
    return absl::InvalidArgumentError("is not a regular file");
  }
  return absl::OkStatus();
}

absl::Status CsvReader::FindHeader(const std::vector<std::string>& columns) {
  RETURN_IF_ERROR(Rewind());
  std::vector<std::string> fewest_missing = columns;
  while (line_number_ < kMaxLinesAboveHeader && ReadLine(line_)) {
    for (const char separator : kSeparators) {
      separator_ = separator;
      Split();
      names_.clear();
      for (size_t i = 0; i < cells_.size(); ++i) names_.push_back(FoldKey(Cell(i)));
      std::vector<std::string> missing = columns;
      std::erase_if(missing, [&](const std::string& name) { return Column(name).has_value(); });
      if (missing.size() < fewest_missing.size()) fewest_missing = missing;
      if (!missing.empty()) continue;
      for (const std::string& name : columns) {
        if (std::ranges::count(names_, FoldKey(name)) > 1)
          return Invalid(location(), "two columns are named ", Quote(name));
      }
      return absl::OkStatus();
    }
  }
  return absl::InvalidArgumentError("has no header with the columns " +
                                    absl::StrJoin(fewest_missing, ", "));
}

absl::Status CsvReader::FindHeaderOrList(const std::string& column) {
  if (absl::Status status = FindHeader({column}); status.ok() || Column(column)) return status;
  has_header_ = false;
  names_ = {column};
  return Rewind();
}

std::optional<size_t> CsvReader::Column(absl::string_view name) const {
  const auto found = std::ranges::find(names_, FoldKey(name), FoldKey);
  return found == names_.end() ? std::nullopt : std::optional<size_t>(found - names_.begin());
}

absl::StatusOr<bool> CsvReader::Next() {
  while (ReadLine(line_)) {
    const int64_t first_line = line_number_;
    for (std::string more;
         absl::StrContains(line_, '"') && std::ranges::count(line_, '"') % 2 == 1;) {
      if (line_.size() > kMaxRowBytes || !ReadLine(more))
        return Invalid(absl::StrCat("line ", first_line), "has a quote that is never closed");
      line_ += "\n" + more;
    }
    if (!has_header_) separator_ = line_[std::min(line_.find_first_of(kSeparators), line_.size())];
    Split();
    while (!cells_.empty() && Cell(cells_.size() - 1).empty()) cells_.pop_back();
    if (cells_.size() > names_.size()) {
      if (has_header_) return Invalid(location(), "has more cells than the header");
      return Invalid(location(), "has several cells, so the file needs a header with ", names_[0]);
    }
    if (!cells_.empty()) return true;
  }
  return false;
}

absl::string_view CsvReader::Cell(size_t column) const {
  return column < cells_.size() ? absl::StripAsciiWhitespace(cells_[column]) : "";
}

std::string CsvReader::location() const { return absl::StrCat("line ", line_number_); }

}  // namespace banditd
