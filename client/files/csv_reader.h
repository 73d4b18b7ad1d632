#pragma once

#include <istream>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace banditd {

// Streams CSV as spreadsheets save it. The header may follow a title, the separator may be a comma,
// a semicolon, a tab or a vertical bar, and empty rows are skipped. Not thread-safe.
class CsvReader {
 public:
  explicit CsvReader(std::istream& input) : input_(input) {}

  // Reads up to the first line that has all of `columns`, in any case and spelling.
  absl::Status FindHeader(const std::vector<std::string>& columns);
  // The same for one column, except that input with no such header is read as a plain list.
  absl::Status FindHeaderOrList(const std::string& column);
  std::optional<size_t> Column(absl::string_view name) const;

  // Advances to the next row. Returns false at the end of the input.
  absl::StatusOr<bool> Next();
  // Returns a cell without its surrounding whitespace. It is valid until the next call of Next().
  absl::string_view Cell(size_t column) const;
  // Returns the current position for an error message, such as "line 7".
  std::string location() const;
  int64_t line_number() const { return line_number_; }

 private:
  // Goes to the first line, and finds how lines end.
  absl::Status Rewind();
  bool ReadLine(std::string& line);
  void Split();
  // Consumes a quoted cell from the front of `rest`.
  absl::string_view Unquote(absl::string_view& rest);

  std::istream& input_;
  char line_end_ = '\n';
  char separator_ = ',';
  int64_t line_number_ = 0;
  std::string line_;
  bool has_header_ = true;
  std::vector<std::string> names_;
  std::string unquoted_;
  std::vector<absl::string_view> cells_;
};

}  // namespace banditd
