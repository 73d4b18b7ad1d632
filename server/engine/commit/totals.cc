#include "server/engine/commit/totals.h"

#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/time/time.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/engine/definition/limits.h"
#include "server/engine/serving/statistics_codec.h"

namespace banditd {
namespace {

constexpr int64_t kHourSeconds = kHour / kSecond;
// Reading a page holds up the commit thread, so a page has about this many arms' sums at most. That
// many also fit in a response.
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

void AddHour(const Definition& definition, int64_t hour, const ArmSums& sums, Millis now,
             v1::ListTotalsResponse& response) {
  const Millis first = hour * kHour;
  const bool open = now <= definition.WindowsClose(first, first + kHour - 1);
  const bool final = now > definition.FinalTime(first, first + kHour - 1);
  std::map<int, v1::HourlyTotal> arms;
  for (const auto& [key, cell] : sums) {
    const auto [metric, arm] = HourlyKey::From(key);
    const auto set_rewards = [&cell = cell](auto& total) {
      total.set_rewards(cell.rewards);
      // Rounding may leave a trace of rewards that were all retracted.
      total.set_reward_sum(cell.rewards == 0 ? 0 : cell.sum);
    };
    if (metric == kReward) {
      arms[arm].set_selections(cell.selections);
      set_rewards(arms[arm]);
    } else if (metric <= definition.record().known_metrics_size()) {
      v1::MetricTotal& total = *arms[arm].add_metrics();
      total.set_name(definition.record().known_metrics(metric - 1).name());
      set_rewards(total);
    }
  }
  for (auto& [arm, total] : arms) {
    total.mutable_hour()->set_seconds(hour * kHourSeconds);
    total.set_arm(definition.arm(arm).name());
    total.set_open(open);
    total.set_final(final);
    *response.add_totals() = std::move(total);
  }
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

absl::StatusOr<v1::ListTotalsResponse> ListTotals(Store& store, const Experiment& experiment,
                                                  Millis now,
                                                  const v1::ListTotalsRequest& request) {
  const DefinitionPtr current = experiment.definition();
  const Definition& definition = *current;
  int64_t first = request.start_time().seconds() / kHourSeconds;
  int64_t end = request.has_end_time()
                    ? (std::max<int64_t>(request.end_time().seconds(), 1) - 1) / kHourSeconds + 1
                    : INT64_MAX;
  if (request.has_end_time() && request.end_time().seconds() <= request.start_time().seconds()) {
    return Invalid("end_time", "must be after start_time");
  }
  if (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &first)) {
    return Invalid("page_token", "is not one that ListTotals returned");
  }

  v1::ListTotalsResponse response;
  HourlySums hours;
  const int limit = std::clamp(
      kMaxSumsPerPage / definition.arm_count() / (1 + definition.record().known_metrics_size()), 1,
      1000);
  RETURN_IF_ERROR(
      store.ReadHours(definition.uid(), first, end, limit,
                      [&, bounds = StatisticsBounds::Of(definition)](const Store::HourRow& row) {
                        return AddHourRow(row, bounds, hours);
                      }));
  if (std::cmp_equal(hours.size(), limit))
    response.set_next_page_token(absl::StrCat(end = hours.back().first + 1));
  hours += experiment.statistics().AllHours();
  for (int64_t listed = 0; const auto& [hour, arms] : hours) {
    if (hour < first || hour >= end) continue;
    listed += std::ssize(arms);
    if (!response.totals().empty() && listed > kMaxSumsPerPage) {
      response.set_next_page_token(absl::StrCat(hour));
      break;
    }
    AddHour(definition, hour, arms, now, response);
  }
  return response;
}

}  // namespace banditd
