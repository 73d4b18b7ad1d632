#include "client/eval/log_files.h"

#include <fstream>
#include <iomanip>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/files/input_file.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace banditd {

namespace fs = std::filesystem;

namespace {

constexpr int kFirstByteOfGzip = 0x1f;

}  // namespace

bool LogFiles::HasLogName(const fs::path& path) {
  const std::string name = absl::AsciiStrToLower(path.filename().string());
  return !name.starts_with('.') &&
         (absl::StrContains(name, ".jsonl") || absl::StrContains(name, ".ndjson") ||
          (name.ends_with(".gz") && !name.ends_with(".csv.gz")));
}

bool LogFiles::IsLog(const std::string& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored) || fs::path(path).extension() == ".jsonl") return true;
  const auto input = OpenInput(path);
  std::string word;
  if (input.ok()) **input >> std::setw(8) >> word;
  return absl::StartsWith(absl::StripPrefix(word, kByteOrderMark), "{");
}

// Copies of a file begin with the same line. Only the longest copy is read.
absl::Status LogFiles::Add(const fs::path& path) {
  uintmax_t size = fs::file_size(path);
  ASSIGN_OR_RETURN(const auto input, OpenInput(path));
  std::string first_line;
  std::getline(*input, first_line);
  if (absl::StrContains(first_line, "\"_label_cost\"") &&
      absl::StrContains(first_line, "\"_multi\":")) {
    return Invalid(path.string(),
                   "is DSJSON, which is for Vowpal Wabbit; give the decision log that it was "
                   "exported from, or an export as CSV");
  }
  if (std::ifstream(path).get() == kFirstByteOfGzip) {
    size =
        first_line.size() + 1 + input->ignore(std::numeric_limits<std::streamsize>::max()).gcount();
    if (input->bad()) return Invalid(path.string(), UnreadableInput().message());
  }
  fs::path& rival = by_first_line_[first_line.empty() ? path.string() : first_line];
  if (sizes_.contains(rival) && sizes_[rival] >= size) return absl::OkStatus();
  sizes_.erase(rival);
  sizes_[rival = path] = size;
  return absl::OkStatus();
}

absl::StatusOr<LogFiles> LogFiles::Find(const std::vector<std::string>& paths) try {
  LogFiles files;
  for (const std::string& path : paths) {
    if (!fs::is_directory(path)) {
      RETURN_IF_ERROR(files.Add(path));
      continue;
    }
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
      if (!entry.is_directory() && HasLogName(entry)) RETURN_IF_ERROR(files.Add(entry));
    }
  }
  return files;
} catch (const fs::filesystem_error& error) {
  return Invalid(error.path1().string(), error.code().message());
}

absl::Status LogFiles::Scan(absl::FunctionRef<absl::Status(LogLine&)> visit) const {
  LogLine line;
  std::string text;
  for (const auto& [path, size] : sizes_) {
    const auto opened = OpenInput(path);
    if (!opened.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(
          opened.status().message(), "; if a server is rotating the log, read a copy"));
    }
    std::istream& input = **opened;
    uintmax_t read = 0;
    for (int64_t number = 1; std::getline(input, text) && (read += text.size()) <= size; ++number) {
      const bool is_last = ++read > size;
      if (absl::StartsWith(text, kByteOrderMark)) text.erase(0, kByteOrderMark.size());
      if (text.find_first_not_of(" \r") == std::string::npos) continue;
      if (line.Parse(text)) {
        RETURN_IF_ERROR(visit(line));
      } else if (!is_last || number == 1) {  // A crash may leave part of a line at the end.
        return Invalid(path.string(), "line ", number, " is not a line of a decision log");
      }
    }
    if (input.bad()) return Invalid(path.string(), UnreadableInput().message());
  }
  return absl::OkStatus();
}

}  // namespace banditd
