#include "client/eval/csv_rows.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "client/files/csv_reader.h"
#include "client/files/csv_writer.h"
#include "client/files/input_file.h"
#include "client/files/scalars.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/utf8.h"
#include "server/engine/definition/limits.h"
#include "server/engine/ids/id_header.h"

namespace banditd {
namespace {

// The columns in which `banditctl export` says whether a decision was shown. A file that lacks them
// has only decisions that were.
class ImpressionColumns {
 public:
  explicit ImpressionColumns(const CsvReader& csv)
      : confirmed_(csv.Column("confirmed")),
        awaits_(csv.Column("awaits_impression")),
        id_(csv.Column("decision_id")),
        time_(csv.Column("time")) {}

  bool present() const { return confirmed_ && awaits_; }

  // The row must have its reward.
  absl::Status Read(const CsvReader& csv, Row& row) const {
    if (!confirmed_) return absl::OkStatus();
    if (awaits_) {
      ASSIGN_OR_RETURN(row.awaits_impression, Flag(csv, *awaits_, "awaits_impression"));
    } else {
      row.awaits_impression = AwaitsImpressionById(csv);
    }
    if (!row.awaits_impression) return absl::OkStatus();
    ASSIGN_OR_RETURN(row.confirmed, Flag(csv, *confirmed_, "confirmed"));
    row.confirmed |= row.reward != 0;
    return absl::OkStatus();
  }

 private:
  static absl::StatusOr<bool> Flag(const CsvReader& csv, size_t column, absl::string_view name) {
    const absl::StatusOr<double> value = ParseNumber(csv.Cell(column));
    if (value.ok() && (*value == 0 || *value == 1)) return *value == 1;
    return Invalid(csv.location(), name, " must be 0 or 1");
  }

  // Release 0.1.0 exported no column `awaits_impression`.
  bool AwaitsImpressionById(const CsvReader& csv) const {
    absl::Time time;
    return id_ && time_ && absl::ParseTime(absl::RFC3339_full, csv.Cell(*time_), &time, nullptr) &&
           IdAwaitsImpression(csv.Cell(*id_), absl::ToUnixMillis(time)).value_or(false);
  }

  const std::optional<size_t> confirmed_;
  const std::optional<size_t> awaits_;
  const std::optional<size_t> id_;
  const std::optional<size_t> time_;
};

// Finds whether a feature's column holds numbers or categories. Words such as NA are missing values
// among numbers, and categories among other words.
class FeatureKind {
 public:
  void Add(const CsvReader& csv, size_t column) {
    if (IsMissing(csv.Cell(column))) return;
    const absl::StatusOr<double> number = csv.Number(column);
    if (number.ok()) {
      ++numbers_;
    } else if (texts_++ == 0) {
      first_text_ = absl::StrCat(csv.location(), ": ", number.status().message());
    }
  }

  bool is_number() const { return texts_ == 0; }

  // A stray word must not turn a column of measurements into categories. Both limits are
  // judgements.
  absl::Status CheckNotMixed(const std::string& path, const std::string& name,
                             size_t values) const {
    constexpr size_t kMaxCodes = 20;
    if (texts_ == 0 || numbers_ < 10 * texts_ || values <= kMaxCodes) return absl::OkStatus();
    return Invalid(path, first_text_, ". Nearly all of ", Quote(name),
                   " is numbers; leave a missing one empty");
  }

 private:
  int64_t numbers_ = 0;
  int64_t texts_ = 0;
  std::string first_text_;
};

class CsvRows final : public RowSource {
 public:
  CsvRows(std::string path, CsvColumns columns)
      : path_(std::move(path)), columns_(std::move(columns)), kinds_(columns_.features.size()) {}

  absl::Status InferSchema() {
    RETURN_IF_ERROR(Read([&](const Row& row) { return schema_.Add(row); }));
    has_schema_ = true;
    for (size_t i = 0; i < kinds_.size(); ++i) {
      auto& categories = schema_.features[columns_.features[i]];
      RETURN_IF_ERROR(kinds_[i].CheckNotMixed(path_, columns_.features[i], categories.size()));
      if (kinds_[i].is_number()) categories.clear();
    }
    const auto is_utf8 = [](const auto& arm) { return IsUtf8(arm.first); };
    return std::ranges::all_of(schema_.arms, is_utf8)
               ? absl::OkStatus()
               : Invalid(path_, "is not UTF-8; save it as CSV in UTF-8");
  }

  const RowSchema& schema() const override { return schema_; }

  absl::Status Read(absl::FunctionRef<absl::Status(const Row&)> visit) override {
    ASSIGN_OR_RETURN(const auto input, OpenInput(path_));
    CsvReader csv(*input);
    const absl::Status status = ReadRows(csv, visit);
    return status.ok() ? status : Invalid(path_, status.message());
  }

 private:
  static absl::StatusOr<double> Number(const CsvReader& csv, size_t column, const std::string& name,
                                       double low, double high) {
    const absl::StatusOr<double> value = csv.Number(column);
    if (value.ok() && *value >= low && *value <= high) return *value;
    return Invalid(csv.location(), (value.ok() ? CheckRange(name, *value, low, high)
                                               : Invalid(name, value.status().message()))
                                       .message());
  }

  absl::Status ReadRows(CsvReader& csv, absl::FunctionRef<absl::Status(const Row&)> visit) {
    std::vector<std::string> names{columns_.arm, columns_.reward, columns_.probability};
    names.insert(names.end(), columns_.features.begin(), columns_.features.end());
    RETURN_IF_ERROR(csv.FindHeader(names));
    std::vector<size_t> indexes(names.size());
    std::ranges::transform(names, indexes.begin(),
                           [&](const std::string& name) { return *csv.Column(name); });
    const size_t eligible = csv.Column("eligible").value_or(SIZE_MAX);
    const size_t reason = csv.Column("reason").value_or(SIZE_MAX);
    const ImpressionColumns impressions(csv);
    const size_t slot = csv.Column("slot").value_or(SIZE_MAX);
    const size_t slots = csv.Column("slots").value_or(SIZE_MAX);
    const size_t slate = csv.Column("slate").value_or(SIZE_MAX);

    for (Row row;;) {
      ASSIGN_OR_RETURN(const bool more, csv.Next());
      if (!more) return absl::OkStatus();
      row.arm = UnescapeFormula(csv.Text(indexes[0]));
      row.reason = csv.Cell(reason);
      if (row.arm.empty()) return Invalid(csv.location(), columns_.arm, " is empty");
      // Only in an export does an empty cell mean a SCORE that was never given.
      row.unscored = impressions.present() && csv.Cell(indexes[1]).empty();
      row.reward = 0;
      if (!row.unscored) {
        ASSIGN_OR_RETURN(row.reward,
                         Number(csv, indexes[1], columns_.reward, -kMaxReward, kMaxReward));
      }
      ASSIGN_OR_RETURN(row.probability,
                       Number(csv, indexes[2], columns_.probability, 1e-15, 1 + 1e-9));
      RETURN_IF_ERROR(impressions.Read(csv, row));
      row.slate = csv.Cell(slate);
      row.slot = 0;
      if (!row.slate.empty()) {
        ASSIGN_OR_RETURN(const double number, Number(csv, slot, "slot", 1, kMaxSlots));
        ASSIGN_OR_RETURN(const double count, Number(csv, slots, "slots", number, kMaxSlots));
        row.slot = static_cast<int64_t>(number);
        row.slots = static_cast<int64_t>(count);
      }
      row.eligible.clear();
      for (const absl::string_view arm :
           absl::StrSplit(csv.Text(eligible), '\t', absl::SkipEmpty()))
        row.eligible.push_back(UnescapeFormula(arm));
      // A spreadsheet saves a name that ends in a space without its quotes.
      if (std::ranges::count(row.eligible, csv.Raw(indexes[0])) > 0) row.arm = csv.Raw(indexes[0]);
      if (!row.eligible.empty() && std::ranges::count(row.eligible, row.arm) == 0) {
        return Invalid(csv.location(),
                       "eligible must list arms, parted by tabs, and the row's arm among them");
      }
      ReadContext(csv, std::span(indexes).subspan(3), row);
      RETURN_IF_ERROR(visit(row));
    }
  }

  // Until the schema is known, every value is taken as a category.
  void ReadContext(const CsvReader& csv, std::span<const size_t> columns, Row& row) {
    row.context.clear();
    for (size_t i = 0; i < columns.size(); ++i) {
      if (!has_schema_) kinds_[i].Add(csv, columns[i]);
      if (!has_schema_ || !kinds_[i].is_number()) {
        if (!csv.Cell(columns[i]).empty())
          row.context.emplace_back(columns_.features[i], UnescapeFormula(csv.Text(columns[i])));
      } else if (const absl::StatusOr<double> number = csv.Number(columns[i]); number.ok()) {
        row.context.emplace_back(columns_.features[i], *number);
      }
    }
  }

  const std::string path_;
  const CsvColumns columns_;
  std::vector<FeatureKind> kinds_;
  bool has_schema_ = false;
  RowSchema schema_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RowSource>> OpenCsvRows(const std::string& path,
                                                       CsvColumns columns) {
  auto rows = std::make_unique<CsvRows>(path, std::move(columns));
  RETURN_IF_ERROR(rows->InferSchema());
  return rows;
}

}  // namespace banditd
