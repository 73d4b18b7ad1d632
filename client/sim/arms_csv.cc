#include "client/sim/arms_csv.h"

#include <algorithm>
#include <sstream>

#include "absl/container/flat_hash_map.h"
#include "client/files/arm_rows.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"

namespace banditd {
namespace {

// A row in which fewer clicks than this are expected says more of chance than of its arm: the
// standard error of its rate is over 45%. The figure is a judgement.
constexpr double kMinExpectedClicks = 5;

double Impressions(const ArmRow& row) { return static_cast<double>(row.impressions.value_or(0)); }

// A thin row is topped up with impressions at the pooled rate. The half click is a continuity
// correction: it keeps an arm with no clicks from having a rate of exactly zero.
ArmSet EstimateRates(const std::vector<ArmRow>& rows) {
  double all_impressions = 0;
  double all_clicks = 0.5;
  for (const ArmRow& row : rows) {
    all_impressions += Impressions(row);
    all_clicks += row.reward_sum.value_or(0);
  }
  const double pooled = all_clicks / all_impressions;
  ArmSet arms;
  for (const ArmRow& row : rows) {
    const double own = Impressions(row);
    const double total = std::max(own, kMinExpectedClicks / pooled);
    const double clicks = row.reward_sum.value_or(0) + 0.5 * own / total + pooled * (total - own);
    arms.emplace_back().set_name(row.name);
    arms.back().set_ctr(std::min(1.0, clicks / total));
  }
  return arms;
}

}  // namespace

absl::StatusOr<std::vector<ArmSet>> ParseArmsCsv(const std::string& text) {
  std::istringstream input(text);
  ASSIGN_OR_RETURN(ArmRows file, ReadArmRows(input, /*needs_counts=*/true));
  std::vector<std::vector<ArmRow>> tests;
  absl::flat_hash_map<std::string, size_t> positions;
  for (ArmRow& row : file.rows) {
    const double clicks = row.reward_sum.value_or(0);
    if (clicks < 0 || clicks > Impressions(row))
      return Invalid(row.location, clicks, " clicks in ", Impressions(row),
                     " impressions is not a rate");
    // Reports list the ads that never ran, too.
    if (Impressions(row) == 0) continue;
    const size_t position = positions.try_emplace(row.test, positions.size()).first->second;
    tests.resize(positions.size());
    tests[position].push_back(std::move(row));
  }
  if (tests.empty()) return absl::InvalidArgumentError("has no row with impressions");
  std::vector<ArmSet> arm_sets(tests.size());
  std::ranges::transform(tests, arm_sets.begin(), EstimateRates);
  return arm_sets;
}

}  // namespace banditd
