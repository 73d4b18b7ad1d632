#include "client/sim/arms_csv.h"

#include <algorithm>
#include <sstream>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "client/files/csv_reader.h"
#include "client/files/scalars.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/base/utf8.h"

namespace banditd {
namespace {

absl::string_view CellIn(const CsvReader& csv, const char* column) {
  return csv.Cell(csv.Column(column).value_or(SIZE_MAX));
}

absl::StatusOr<double> ParseCount(const CsvReader& csv, const char* column) {
  const absl::string_view text = CellIn(csv, column);
  const absl::StatusOr<int64_t> count = ParseInteger(text);
  // In some countries 12.000 is twelve thousand.
  const bool ambiguous = absl::EndsWith(text, ".000");
  if (count.ok() && *count >= 0 && !ambiguous) return static_cast<double>(*count);
  return Invalid(csv.location(), column, ": ", Quote(text),
                 " is not a count; write it like 12000, with no separators");
}

absl::StatusOr<sim::World::Arm> ParseArm(const CsvReader& csv) {
  ASSIGN_OR_RETURN(const double impressions, ParseCount(csv, "impressions"));
  ASSIGN_OR_RETURN(const double clicks, ParseCount(csv, "clicks"));
  if (impressions == 0 || clicks > impressions) {
    return Invalid(csv.location(), clicks, " clicks in ", impressions,
                   " impressions is not a rate");
  }
  const absl::string_view name = CellIn(csv, "arm");
  if (name.empty() || FoldKey(name) == "total")
    return Invalid(csv.location(), Quote(name), " is not an arm; remove any row of totals");
  sim::World::Arm arm;
  arm.set_name(std::string(name));
  // The half click is a continuity correction: it keeps an arm with no clicks from having a rate of
  // exactly zero.
  arm.set_ctr(std::min(1.0, (clicks + 0.5) / impressions));
  return arm;
}

}  // namespace

absl::StatusOr<std::vector<ArmSet>> ParseArmsCsv(const std::string& text) {
  if (!IsUtf8(text)) return absl::InvalidArgumentError("is not UTF-8; save it as CSV in UTF-8");
  std::istringstream input(text);
  CsvReader csv(input);
  RETURN_IF_ERROR(csv.FindHeader({"arm", "impressions", "clicks"}));
  std::vector<ArmSet> arm_sets;
  absl::flat_hash_map<std::string, size_t> tests;
  absl::flat_hash_set<std::pair<size_t, std::string>> seen;
  while (true) {
    ASSIGN_OR_RETURN(const bool more, csv.Next());
    if (!more) break;
    ASSIGN_OR_RETURN(sim::World::Arm arm, ParseArm(csv));
    const size_t test =
        tests.try_emplace(CellIn(csv, csv.Column("test") ? "test" : "test_id"), tests.size())
            .first->second;
    if (!seen.emplace(test, arm.name()).second)
      return Invalid(csv.location(), "the arm ", Quote(arm.name()), " has an earlier row");
    arm_sets.resize(tests.size());
    arm_sets[test].push_back(std::move(arm));
  }
  if (arm_sets.empty()) return absl::InvalidArgumentError("has no rows");
  return arm_sets;
}

}  // namespace banditd
