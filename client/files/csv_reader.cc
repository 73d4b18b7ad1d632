#include "client/files/csv_reader.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/files/input_file.h"
#include "client/files/scalars.h"
#include "client/files/utf16.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace banditd {
namespace {

// These limits are judgements. They allow any plausible export, and soon stop on a file that has no
// header or an unclosed quote.
constexpr int kMaxLinesAboveHeader = 100;
constexpr size_t kMaxRowBytes = size_t{1} << 20;
// Such a file is decoded in memory.
constexpr size_t kMaxUtf16Bytes = size_t{256} << 20;
constexpr std::string_view kSeparators = ",;\t|";

}  // namespace

bool CsvReader::ReadLine(std::string& line) {
  ++line_number_;
  return static_cast<bool>(std::getline(*input_, line, line_end_));
}

// No CSV library is packaged by both Debian and conda-forge.
bool CsvReader::Split(bool may_read) {
  cells_.clear();
  for (size_t begin = 0; begin <= line_.size();) {
    size_t first = begin;
    while (line_[first] == ' ') ++first;
    std::optional<size_t> end;
    if (line_[first] == '"') {
      end = AddQuotedCell(first, may_read);
    } else {
      end = std::min(std::string_view(line_).find(separator_, begin), line_.size());
      cells_.push_back({begin, *end - begin, false});
    }
    if (!end) return false;
    begin = *end + 1;
  }
  return true;
}

std::optional<size_t> CsvReader::AddQuotedCell(size_t begin, bool may_read) {
  const int64_t first_line = line_number_;
  size_t written = begin;
  size_t next = begin + 1;
  const auto keep_until = [&](size_t end) {
    std::char_traits<char>::move(&line_[written], &line_[next], end - next);
    written += end - std::exchange(next, end);
  };
  for (std::string more;;) {
    keep_until(std::min(line_.find('"', next), line_.size()));
    if (next == line_.size()) {
      if (!may_read || line_.size() > kMaxRowBytes || !ReadLine(more)) return std::nullopt;
      line_.append("\n").append(more);
    } else if (line_[++next] == '"') {
      keep_until(next + 1);
    } else {
      break;
    }
  }
  const size_t end = std::min(line_.find(separator_, next), line_.size());
  const absl::string_view rest = absl::StripTrailingAsciiWhitespace({&line_[next], end - next});
  // Then the quote that seemed to close the cell belongs to a later row.
  if (!rest.empty() && line_number_ != first_line) return std::nullopt;
  keep_until(next + rest.size());
  cells_.push_back({begin, written - begin, true});
  return end;
}

absl::Status CsvReader::DecodeUtf16() {
  std::string bytes;
  for (std::array<char, 8192> block{}; input_->good();) {
    bytes.append(block.data(), input_->read(block.data(), block.size()).gcount());
    if (bytes.size() > kMaxUtf16Bytes)
      return absl::InvalidArgumentError("is UTF-16 and over 256 MiB; save it as CSV in UTF-8");
  }
  if (input_->bad()) return UnreadableInput();
  decoded_.str(FromUtf16(bytes));
  input_ = &decoded_;
  return Rewind();
}

absl::Status CsvReader::Rewind() {
  const auto seek = [&](std::streamoff offset) {
    input_->clear();
    return static_cast<bool>(input_->seekg(offset));
  };
  line_number_ = 0;
  seek(0);
  std::string start(4096, '\0');
  start.resize(input_->read(start.data(), std::ssize(start)).gcount());
  if (input_->bad()) return UnreadableInput();
  if (!seek(absl::StartsWith(start, kByteOrderMark) ? std::ssize(kByteOrderMark) : 0))
    return absl::InvalidArgumentError("is not a regular file");
  if (IsUtf16(start)) return DecodeUtf16();
  if (absl::StrContains(start, '\0'))
    return absl::InvalidArgumentError("is not text; save it as CSV in UTF-8");
  for (size_t i = 1; i < start.size(); ++i)
    has_decimal_commas_ |=
        start[i] == ',' && absl::ascii_isdigit(start[i - 1]) && absl::ascii_isdigit(start[i + 1]);
  if (absl::StrContains(start, '\r') && !absl::StrContains(start, '\n')) line_end_ = '\r';
  return absl::OkStatus();
}

void CsvReader::NameColumns() {
  names_.clear();
  for (size_t i = 0; i < cells_.size(); ++i) names_.push_back(FoldKey(Cell(i)));
  for (const auto& [name, others] : synonyms_) {
    for (const std::string& other : others) {
      if (!Column(name)) std::ranges::replace(names_, FoldKey(other), FoldKey(name));
    }
  }
}

absl::Status CsvReader::FindHeader(const std::vector<std::string>& columns) {
  RETURN_IF_ERROR(Rewind());
  std::vector<std::string> fewest_missing = columns;
  for (std::string line; line_number_ < kMaxLinesAboveHeader && ReadLine(line);) {
    for (const char separator : kSeparators) {
      separator_ = separator;
      line_ = line;
      if (!Split(/*may_read=*/false)) continue;
      NameColumns();
      std::vector<std::string> missing = columns;
      std::erase_if(missing, [&](const std::string& name) { return Column(name).has_value(); });
      if (missing.size() < fewest_missing.size()) fewest_missing = missing;
      if (!missing.empty()) continue;
      for (const std::string& name : columns) RETURN_IF_ERROR(CheckUnique(name));
      has_decimal_commas_ &= separator == ';';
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

absl::Status CsvReader::CheckUnique(const std::string& name) const {
  if (std::ranges::count(names_, FoldKey(name)) <= 1) return absl::OkStatus();
  return Invalid(location(), "two columns are named ", Quote(name));
}

absl::StatusOr<bool> CsvReader::Next() {
  while (ReadLine(line_)) {
    const int64_t first_line = line_number_;
    if (!has_header_) separator_ = line_[std::min(line_.find_first_of(kSeparators), line_.size())];
    if (!Split(/*may_read=*/true))
      return Invalid(absl::StrCat("line ", first_line), "has a quote that is never closed");
    while (!cells_.empty() && Cell(cells_.size() - 1).empty()) cells_.pop_back();
    if (cells_.size() > names_.size()) {
      if (has_header_) return Invalid(location(), "has more cells than the header");
      return Invalid(location(), "has several cells, so the file needs a header with ", names_[0]);
    }
    if (!cells_.empty()) return true;
  }
  if (input_->bad()) return UnreadableInput();
  return false;
}

absl::string_view CsvReader::Raw(size_t column) const {
  if (column >= cells_.size()) return "";
  return {&line_[cells_[column].begin], cells_[column].size};
}

absl::string_view CsvReader::Cell(size_t column) const {
  return absl::StripAsciiWhitespace(Raw(column));
}

absl::string_view CsvReader::Text(size_t column) const {
  return column < cells_.size() && cells_[column].quoted ? Raw(column) : Cell(column);
}

absl::StatusOr<double> CsvReader::Number(size_t column) const {
  if (has_decimal_commas_ && HasPointBeforeThousands(Cell(column)) &&
      std::ranges::count(Cell(column), '.') == 1) {
    return absl::InvalidArgumentError(
        Quote(Cell(column)) +
        " is not clear, as its point may mark thousands or decimals; write 1250 or 1,25");
  }
  return ParseCellNumber(Cell(column), /*commas_are_decimal=*/separator_ == ';');
}

std::string CsvReader::location() const { return absl::StrCat("line ", line_number_); }

}  // namespace banditd
