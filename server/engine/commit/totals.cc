#include "server/engine/commit/totals.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "server/base/status_macros.h"
#include "server/engine/definition/limits.h"
#include "server/engine/serving/statistics_codec.h"

namespace banditd {
namespace {

constexpr int64_t kHourSeconds = kHour / kSecond;
// Reading a page holds up the commit thread, so a page has about this many arms' sums at most.
constexpr int kMaxSumsPerPage = 20'000;

int64_t FirstKeptHour(Millis now) { return (now - kTotalsRetention) / kHour; }

absl::Status AddHourRow(const Store::HourRow& row, const StatisticsBounds& bounds,
                        HourlySums& hours) {
  const absl::StatusOr<Statistics> stored = DecodeStatistics(row.totals, bounds);
  if (row.damaged || !stored.ok()) {
    return absl::DataLossError(
        absl::StrCat("the store's totals for the hour from ", FormatHour(row.hour),
                     " are damaged; ask for the hours before and after it, or restore a backup"));
  }
  hours += stored->hours;
  return absl::OkStatus();
}

}  // namespace

std::string FormatHour(int64_t hour) {
  const int64_t seconds = std::clamp<int64_t>(hour, 0, kMaxTime / kHour) * kHourSeconds;
  return absl::FormatTime("%Y-%m-%dT%H:00:00Z", absl::FromUnixSeconds(seconds),
                          absl::UTCTimeZone());
}

absl::Status StoreHours(Store& store, uint64_t uid, const HourlySums& hours, Millis now) {
  for (const auto& [hour, arms] : hours) {
    Statistics row;
    bool damaged = false;
    RETURN_IF_ERROR(store.ReadHours(uid, hour, hour + 1, 1, [&](const Store::HourRow& stored) {
      damaged = !AddHourRow(stored, {}, row.hours).ok();
      return absl::OkStatus();
    }));
    // Writing over a damaged hour would hide that its totals are short.
    if (damaged) continue;
    // Old hours go as new ones come, a few at a time.
    if (row.hours.empty()) RETURN_IF_ERROR(store.EraseHours(uid, FirstKeptHour(now)));
    row.hours[hour] += arms;
    RETURN_IF_ERROR(store.WriteHour(uid, hour, EncodeStatistics(row)));
  }
  return absl::OkStatus();
}

absl::StatusOr<HourPage> ReadHourPage(Store& store, const Experiment& experiment, int64_t first,
                                      int64_t end) {
  const DefinitionPtr definition = experiment.definition();
  const int limit = std::clamp(
      kMaxSumsPerPage / definition->arm_count() / (1 + definition->record().known_metrics_size()),
      1, 1000);
  HourPage page{.end = end};
  RETURN_IF_ERROR(
      store.ReadHours(definition->uid(), first, end, limit,
                      [&, bounds = StatisticsBounds::Of(*definition)](const Store::HourRow& row) {
                        return AddHourRow(row, bounds, page.hours);
                      }));
  if (std::cmp_equal(page.hours.size(), limit)) page.end = page.hours.back().first + 1;
  page.hours += experiment.statistics().AllHours();
  page.hours.RemoveIf(
      [&](int64_t hour, const ArmSums&) { return hour < first || hour >= page.end; });
  return page;
}

}  // namespace banditd
