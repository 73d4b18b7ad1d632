#include "client/ctl/totals.h"

#include <algorithm>
#include <iostream>

#include "absl/time/time.h"
#include "client/ctl/table.h"
#include "client/files/csv_writer.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace banditd {
namespace {

absl::StatusOr<int64_t> ParseSeconds(const char* flag, const std::string& text) {
  for (const char* format : {"%Y-%m-%d", "%Y-%m-%d%ET%H", "%Y-%m-%d%ET%H:%M", "%Y-%m-%d %H:%M",
                             "%Y-%m-%d%ET%H:%M:%E*S", absl::RFC3339_full}) {
    absl::Time time;
    if (absl::ParseTime(format, text, &time, nullptr) && absl::ToUnixSeconds(time) >= 0 &&
        time < absl::FromUnixSeconds(int64_t{1} << 37)) {
      return absl::ToUnixSeconds(time);
    }
  }
  return Invalid(flag, Quote(text), " is not a time like 2027-03-01 or 2027-03-01T14:00, in UTC");
}

std::string ShowHour(const v1::HourlyTotal& total) {
  return absl::FormatTime("%Y-%m-%dT%H:00:00Z", absl::FromUnixSeconds(total.hour().seconds()),
                          absl::UTCTimeZone());
}

// Puts a metric's rewards in the place of each hour's own. A metric that has been removed is still
// in its hours.
absl::Status SelectMetric(Session& session, const std::string& name, const std::string& metric,
                          v1::ListTotalsResponse& all) {
  ASSIGN_OR_RETURN(const auto experiment, session.CallOn<v1::GetExperimentRequest>(name));
  bool known = std::ranges::count(experiment.metrics(), metric, &v1::Metric::name) > 0;
  for (v1::HourlyTotal& total : *all.mutable_totals()) {
    const auto found = std::ranges::find(total.metrics(), metric, &v1::MetricTotal::name);
    const bool has_metric = found != total.metrics().end();
    known |= has_metric;
    total.set_rewards(has_metric ? found->rewards() : 0);
    total.set_reward_sum(has_metric ? found->reward_sum() : 0);
  }
  return known ? absl::OkStatus()
               : Invalid("--metric", Quote(metric), " is not a metric of ", name);
}

}  // namespace

absl::Status PrintTotals(Session& session, const std::string& name, const TotalsFlags& flags) {
  if (flags.csv && session.json()) return Invalid("--csv", "cannot be given beside --json");
  v1::ListTotalsRequest request;
  request.set_name(name);
  for (const auto& [flag, text, time] :
       {std::tuple("--from", flags.from, &v1::ListTotalsRequest::mutable_start_time),
        std::tuple("--to", flags.to, &v1::ListTotalsRequest::mutable_end_time)}) {
    if (text.empty()) continue;
    ASSIGN_OR_RETURN(const int64_t seconds, ParseSeconds(flag, text));
    (request.*time)()->set_seconds(seconds);
  }
  v1::ListTotalsResponse all;
  do {
    ASSIGN_OR_RETURN(const auto page, session.Call<v1::ListTotalsResponse>(request));
    for (const v1::HourlyTotal& total : page.totals()) {
      if (total.final() || !flags.final) *all.add_totals() = total;
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  if (!flags.metric.empty()) RETURN_IF_ERROR(SelectMetric(session, name, flags.metric, all));

  if (flags.csv) {
    std::cout << "hour,arm,selections,rewards,reward_sum,window\n";
    CsvWriter writer(std::cout);
    for (const v1::HourlyTotal& total : all.totals()) {
      writer.Add(ShowHour(total))
          .Add(total.arm())
          .Add(static_cast<double>(total.selections()))
          .Add(static_cast<double>(total.rewards()));
      writer.Add(total.reward_sum()).Add(total.open() ? "open" : "closed").EndRow();
    }
    return absl::OkStatus();
  }
  Table table{{"HOUR", "ARM", "SELECTIONS", "REWARDS", "SUM", "WINDOW"}};
  for (const v1::HourlyTotal& total : all.totals()) {
    table.push_back({ShowHour(total), total.arm(), FormatCount(total.selections()),
                     FormatCount(total.rewards()), absl::StrCat(total.reward_sum()),
                     total.final()  ? "final"
                     : total.open() ? "open"
                                    : "closed"});
  }
  return session.Print(all, Render(table, "llrrrl"));
}

}  // namespace banditd
