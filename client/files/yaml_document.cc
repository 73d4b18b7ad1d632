#include "client/files/yaml_document.h"

#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "client/files/utf16.h"
#include "server/base/invalid.h"
#include "server/base/read_file.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace banditd {
namespace {

// yaml-cpp takes about 500 bytes for each value, and holds about 200 for each of the marks below
// while it reads ahead through a JSON document. So these keep a file within about 300 MB,
// or twice that if it is malformed. The largest experiment has about 200,000 values.
constexpr int64_t kMaxValues = 400'000;
constexpr int64_t kMaxMarks = 1'000'000;

// yaml-cpp lets the end of the file close a quote. A comment that is put after the document shows
// that, by ending up in the value.
constexpr absl::string_view kLastComment = "#\x7f";

bool IsMark(char byte) { return absl::StrContains(",:?[{", byte); }

// Counts a document's keys and values, without keeping them.
struct ValueCounter final : YAML::EventHandler {
  void OnDocumentStart(const YAML::Mark&) override { has_scalar = false; }
  void OnDocumentEnd() override {}
  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                const std::string& value) override {
    has_scalar = true;
    if (absl::StrContains(value, kLastComment)) unclosed_line = mark.line + 1;
    Count();
  }
  void OnNull(const YAML::Mark&, YAML::anchor_t) override { Count(); }
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override { Count(); }
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {
    Count();
  }
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                  YAML::EmitterStyle::value) override {
    Count();
  }
  void OnMapEnd() override {}

  // An exception is the only way to stop the parser.
  void Count() {
    if (++values > kMaxValues) throw std::length_error("too many values");
  }

  bool has_scalar = false;
  int64_t values = 0;
  int unclosed_line = 0;
};

absl::Status CheckSizeAndDocuments(const std::string& text) {
  if (std::ranges::count_if(text, IsMark) > kMaxMarks) {
    return absl::InvalidArgumentError(
        absl::StrCat("has more than ", FormatCount(kMaxMarks),
                     " commas, colons, question marks and opening brackets, the limit"));
  }
  std::istringstream input(absl::StrCat(text, "\n", kLastComment, "\n"));
  YAML::Parser parser(input);
  ValueCounter counter;
  try {
    // This avoids YAML::LoadAll(), which a stray comma sends into an endless loop of empty
    // documents.
    if (parser.HandleNextDocument(counter) && parser.HandleNextDocument(counter) &&
        counter.has_scalar)
      return absl::InvalidArgumentError("has more after its first document; keep one in each file");
  } catch (const std::length_error&) {
    return absl::InvalidArgumentError(
        absl::StrCat("has more than ", FormatCount(kMaxValues), " keys and values, the limit"));
  }
  if (counter.unclosed_line > 0)
    return Invalid(absl::StrCat("line ", counter.unclosed_line),
                   "has a quote that is never closed");
  return absl::OkStatus();
}

// Rewrites the two things that yaml-cpp cannot read: lines that end in CR alone, and the escaped
// surrogate pairs that JSON writers use for emoji.
std::string NormalizeForYamlCpp(std::string text) {
  if (!absl::StrContains(text, '\n')) std::ranges::replace(text, '\r', '\n');
  if (!absl::StartsWith(absl::StripLeadingAsciiWhitespace(absl::StripPrefix(text, kByteOrderMark)),
                        "{"))
    return text;
  for (size_t i = text.find('\\'); i != std::string::npos && i + 12 <= text.size();
       i = text.find('\\', i + 2)) {
    const auto escaped = [&](size_t offset, uint32_t first) {
      uint32_t unit = 0;
      return text.compare(offset, 2, "\\u") == 0 &&
                     absl::SimpleHexAtoi(text.substr(offset + 2, 4), &unit)
                 ? unit - first
                 : UINT32_MAX;
    };
    const uint32_t high = escaped(i, 0xd800);
    const uint32_t low = escaped(i + 6, 0xdc00);
    if (high < 0x400 && low < 0x400)
      text.replace(i, 12, absl::StrFormat("\\U%08x", 0x10000 + (high << 10) + low));
  }
  return text;
}

// Quotes a line for an error message, with non-printing and non-ASCII bytes escaped.
std::string ShowLine(const std::string& text, int number) {
  const std::vector<std::string> lines = SplitLines(text);
  if (number < 0 || number >= std::ssize(lines)) return "";
  return absl::StrCat(" in `", absl::CHexEscape(lines[number].substr(0, 80)), "`");
}

}  // namespace

absl::StatusOr<YAML::Node> LoadDocument(const std::string& given) {
  const std::string text = NormalizeForYamlCpp(IsUtf16(given) ? FromUtf16(given) : given);
  try {
    RETURN_IF_ERROR(CheckSizeAndDocuments(text));
    YAML::Node document = YAML::Load(text);
    if (document.IsNull()) return absl::InvalidArgumentError("is empty");
    return document;
  } catch (const YAML::Exception& error) {
    return absl::InvalidArgumentError(absl::StrCat("line ", error.mark.line + 1,
                                                   ": not valid YAML or JSON: ", error.msg,
                                                   ShowLine(text, error.mark.line)));
  }
}

}  // namespace banditd
