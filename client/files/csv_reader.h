#pragma once

#include <istream>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace banditd {

// Streams CSV as spreadsheets save it, in UTF-8 or UTF-16. The header may follow a title, the
// separator may be a comma, a semicolon, a tab or a vertical bar, and empty rows are skipped. A
// quote is special only at the start of a cell. Not thread-safe.
class CsvReader {
 public:
  // Other headings that a column may have, the likeliest first, by its own name.
  using Synonyms = std::map<std::string, std::vector<std::string>>;

  explicit CsvReader(std::istream& input, Synonyms synonyms = {})
      : input_(&input), synonyms_(std::move(synonyms)) {}
  CsvReader(const CsvReader&) = delete;
  CsvReader& operator=(const CsvReader&) = delete;

  // Reads up to the first line that has all of `columns`, in any case and spelling.
  absl::Status FindHeader(const std::vector<std::string>& columns);
  // The same for one column, except that input with no such header is read as a plain list.
  absl::Status FindHeaderOrList(const std::string& column);
  std::optional<size_t> Column(absl::string_view name) const;
  // Fails if two columns have this name.
  absl::Status CheckUnique(const std::string& name) const;
  // The columns' names, as FoldKey() gives them. Until Next(), the cells are their headings.
  const std::vector<std::string>& names() const { return names_; }

  // Advances to the next row. Returns false at the end of the input.
  absl::StatusOr<bool> Next();
  // Returns a cell without its surrounding whitespace. It is valid until the next call of Next().
  absl::string_view Cell(size_t column) const;
  // The same with all its whitespace, or with only that which is inside quotes.
  absl::string_view Raw(size_t column) const;
  absl::string_view Text(size_t column) const;
  // Parses a cell as ParseCellNumber() does. It refuses one such as 1.250 if the file also seems to
  // have decimal commas.
  absl::StatusOr<double> Number(size_t column) const;
  // Returns the current position for an error message, such as "line 7".
  std::string location() const;
  int64_t line_number() const { return line_number_; }

 private:
  // A cell's place in `line_`.
  struct Span {
    size_t begin;
    size_t size;
    bool quoted;
  };

  // Goes to the first line, and finds how lines end.
  absl::Status Rewind();
  absl::Status DecodeUtf16();
  bool ReadLine(std::string& line);
  // Returns false if a quote is not closed. With `may_read` a quoted cell may take in further
  // lines.
  bool Split(bool may_read);
  // Unquotes in place the cell whose quote is at `begin`, and returns where the cell ended.
  std::optional<size_t> AddQuotedCell(size_t begin, bool may_read);
  void NameColumns();

  std::istream* input_;
  std::istringstream decoded_;
  const Synonyms synonyms_;
  char line_end_ = '\n';
  char separator_ = ',';
  int64_t line_number_ = 0;
  std::string line_;
  bool has_decimal_commas_ = false;
  bool has_header_ = true;
  std::vector<std::string> names_;
  std::vector<Span> cells_;
};

}  // namespace banditd
