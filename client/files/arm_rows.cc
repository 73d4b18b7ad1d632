#include "client/files/arm_rows.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "client/files/csv_reader.h"
#include "client/files/csv_writer.h"
#include "client/files/scalars.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/utf8.h"

namespace banditd {
namespace {

// Beside the API's own words, these are the headings of Google Ads, Ad Manager and Meta.
CsvReader::Synonyms ArmHeadings() {
  return {
      {"arm",
       {"arm name", "ad name", "creative name", "Dimension.CREATIVE_NAME", "creative", "ad",
        "name"}},
      {"impressions",
       {"selections", "prior selections", "impr.", "impr", "ad server impressions",
        "Column.AD_SERVER_IMPRESSIONS", "total impressions"}},
      {"clicks",
       {"link clicks", "clicks (all)", "ad server clicks", "Column.AD_SERVER_CLICKS",
        "total clicks"}},
      {"reward_sum", {"prior reward sum"}},
      {"test", {"test_id"}},
      {"state", {"ad status", "ad delivery", "status"}},
      {"bid", {"max. CPC"}},
      {"payload", {}},
      {"url", {"final URL", "click-through URL", "landing page", "link"}},
      {"group", {"advertiser"}},
  };
}

bool SaysTotal(absl::string_view cell) {
  const std::string word = FoldKey(cell.substr(0, cell.find(':')));
  return word == "total" || word == "totals" || word == "grandtotal" || word == "subtotal";
}

std::optional<v1::Arm::State> StateCalled(const std::string& word) {
  if (word == "paused" || word == "inactive" || word == "off" || word == "disabled")
    return v1::Arm::PAUSED;
  if (word == "retired" || word == "removed" || word == "deleted" || word == "archived")
    return v1::Arm::RETIRED;
  return std::nullopt;
}

// Each sets a part of the current row, unless its cell is empty.
class ArmCells {
 public:
  explicit ArmCells(const CsvReader& csv) : csv_(csv) {}

  absl::Status Read(const char* name, std::optional<std::string>& text) const {
    const size_t column = csv_.Column(name).value_or(SIZE_MAX);
    if (!IsUtf8(std::string(csv_.Text(column))))
      return Invalid(csv_.location(), "is not UTF-8; save the file as CSV in UTF-8");
    if (!csv_.Cell(column).empty()) text = std::string(UnescapeFormula(csv_.Text(column)));
    return absl::OkStatus();
  }

  template <typename Number>
  absl::Status Read(const char* name, bool is_count, std::optional<Number>& number) const {
    const size_t column = csv_.Column(name).value_or(SIZE_MAX);
    if (IsMissing(csv_.Cell(column))) return absl::OkStatus();
    const absl::StatusOr<double> value =
        is_count ? absl::StatusOr<double>(ParseCellCount(csv_.Cell(column))) : csv_.Number(column);
    if (!value.ok()) return Invalid(csv_.location(), name, ": ", value.status().message());
    number = static_cast<Number>(*value);
    return absl::OkStatus();
  }

 private:
  const CsvReader& csv_;
};

absl::StatusOr<ArmRow> ReadArmRow(const CsvReader& csv) {
  const ArmCells cells(csv);
  ArmRow row{.location = csv.location()};
  std::optional<std::string> name;
  RETURN_IF_ERROR(cells.Read("arm", name));
  row.name = name.value_or("");
  row.test = std::string(csv.Cell(csv.Column("test").value_or(SIZE_MAX)));
  RETURN_IF_ERROR(cells.Read("payload", row.payload));
  RETURN_IF_ERROR(cells.Read("url", row.url));
  RETURN_IF_ERROR(cells.Read("group", row.group));
  // Google Ads writes two dashes in an empty cell. A group may well be called NA.
  for (std::optional<std::string>* text : {&row.url, &row.group}) {
    if (const std::string word = FoldKey(text->value_or("")); word == "n/a" || word.empty())
      text->reset();
  }
  row.state = StateCalled(FoldKey(csv.Cell(csv.Column("state").value_or(SIZE_MAX))));
  RETURN_IF_ERROR(cells.Read("bid", false, row.bid));
  RETURN_IF_ERROR(cells.Read("impressions", true, row.impressions));
  const bool has_sums = csv.Column("reward_sum").has_value();
  RETURN_IF_ERROR(cells.Read(has_sums ? "reward_sum" : "clicks", !has_sums, row.reward_sum));
  return row;
}

// A row of totals may have no label, or one in another language, so the first and the last rows are
// also judged by their figures. Only round figures, as in a made-up example, add up by chance.
absl::Status DropUnlabelledTotal(ArmRows& file) {
  double impressions = 0;
  double rewards = 0;
  for (const ArmRow& row : file.rows) {
    impressions += static_cast<double>(row.impressions.value_or(0));
    rewards += row.reward_sum.value_or(0);
  }
  for (const auto row : {file.rows.end() - 1, file.rows.begin()}) {
    const int64_t own = row->impressions.value_or(0);
    const bool is_sum = 2 * static_cast<double>(own) == impressions &&
                        std::abs(2 * row->reward_sum.value_or(0) - rewards) <= 1e-9 * rewards;
    const auto has_own = [&](const ArmRow& other) { return other.impressions == own; };
    const bool is_telling = own % 100 != 0 && std::ranges::count_if(file.rows, has_own) == 1;
    if (own == 0 || !is_sum || !(row->name.empty() || is_telling)) continue;
    if (!row->name.empty()) {
      return Invalid(
          row->location, Quote(row->name),
          " has the totals of the other rows; remove it, or if it is an arm, move it between them");
    }
    file.notices.push_back(row->location + " is left out, as it is the total of the others.");
    file.rows.erase(row);
    break;
  }
  return absl::OkStatus();
}

absl::Status CheckArmNames(const std::vector<ArmRow>& rows) {
  absl::flat_hash_set<std::pair<std::string, std::string>> seen;
  for (const ArmRow& row : rows) {
    if (row.name.empty()) return Invalid(row.location, "has no arm; name it, or remove the row");
    if (!seen.emplace(row.test, row.name).second)
      return Invalid(row.location, "the arm ", Quote(row.name),
                     " has an earlier row; give each one row, with its totals");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ArmRows> ReadArmRows(std::istream& input, bool needs_counts) {
  const CsvReader::Synonyms headings = ArmHeadings();
  CsvReader csv(input, headings);
  RETURN_IF_ERROR(csv.FindHeader(needs_counts
                                     ? std::vector<std::string>{"arm", "impressions", "clicks"}
                                     : std::vector<std::string>{"arm"}));
  const bool has_rewards = csv.Column("clicks") || csv.Column("reward_sum");
  if (csv.Column("impressions").has_value() != has_rewards)
    return Invalid(csv.location(), "a prior needs both impressions, and clicks or reward_sum");

  for (const auto& [name, others] : headings) RETURN_IF_ERROR(csv.CheckUnique(name));

  ArmRows file;
  std::vector<std::string> unused;
  for (size_t i = 0; const std::string& name : csv.names()) {
    const absl::string_view heading = csv.Cell(i++);
    if (!name.empty() && name != "rewardsum" && !headings.contains(name))
      unused.push_back(Quote(heading));
  }
  if (!unused.empty())
    file.notices.push_back("These columns are not used: " + absl::StrJoin(unused, ", ") + ".");
  for (const size_t arm = csv.Column("arm").value_or(0);;) {
    ASSIGN_OR_RETURN(const bool more, csv.Next());
    if (!more) break;
    if (SaysTotal(csv.Cell(arm)) || (IsMissing(csv.Cell(arm)) && SaysTotal(csv.Cell(0)))) {
      file.notices.push_back(csv.location() + " is left out, as it is a total.");
      continue;
    }
    ASSIGN_OR_RETURN(file.rows.emplace_back(), ReadArmRow(csv));
  }
  if (file.rows.empty()) return absl::InvalidArgumentError("has no rows");
  RETURN_IF_ERROR(DropUnlabelledTotal(file));
  RETURN_IF_ERROR(CheckArmNames(file.rows));
  return file;
}

}  // namespace banditd
