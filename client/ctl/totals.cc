#include "client/ctl/totals.h"

#include <algorithm>
#include <iostream>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "client/ctl/table.h"
#include "client/files/csv_writer.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/campaign.h"

namespace banditd {
namespace {

// How the totals are laid out.
struct TotalsLayout {
  absl::TimeZone zone;
  bool by_day;
  bool names_experiments;

  // A day that does not begin at midnight is shown with its time.
  std::string ShowStart(const v1::HourlyTotal& total) const {
    const absl::Time time = absl::FromUnixSeconds(total.hour().seconds());
    if (by_day && absl::FromCivil(absl::ToCivilDay(time, zone), zone) == time)
      return absl::FormatTime("%Y-%m-%d", time, zone);
    return absl::FormatTime(
        zone == absl::UTCTimeZone() ? "%Y-%m-%dT%H:%M:00Z" : "%Y-%m-%dT%H:%M:00%Ez", time, zone);
  }
};

absl::StatusOr<int64_t> ParseSeconds(const char* flag, const std::string& text,
                                     absl::TimeZone zone) {
  for (const char* format : {"%Y-%m-%d", "%Y-%m-%d%ET%H", "%Y-%m-%d%ET%H:%M", "%Y-%m-%d %H:%M",
                             "%Y-%m-%d%ET%H:%M:%E*S", absl::RFC3339_full}) {
    absl::Time time;
    if (absl::ParseTime(format, text, zone, &time, nullptr) && absl::ToUnixSeconds(time) >= 0 &&
        time < absl::FromUnixSeconds(int64_t{1} << 37)) {
      return absl::ToUnixSeconds(time);
    }
  }
  return Invalid(flag, Quote(text), " is not a time like 2027-03-01 or 2027-03-01T14:00");
}

absl::StatusOr<v1::ListTotalsRequest> MakeTotalsRequest(const std::string& name,
                                                        const TotalsFlags& flags,
                                                        const TotalsLayout& layout) {
  v1::ListTotalsRequest request;
  request.set_name(name);
  if (layout.by_day) request.set_days_in_zone(flags.time_zone.empty() ? "UTC" : flags.time_zone);
  for (const auto& [flag, text, time] :
       {std::tuple("--from", flags.from, &v1::ListTotalsRequest::mutable_start_time),
        std::tuple("--to", flags.to, &v1::ListTotalsRequest::mutable_end_time)}) {
    if (text.empty()) continue;
    ASSIGN_OR_RETURN(const int64_t seconds, ParseSeconds(flag, text, layout.zone));
    (request.*time)()->set_seconds(seconds);
  }
  if (request.has_end_time() && request.end_time().seconds() <= request.start_time().seconds())
    return Invalid("--to", "must be after --from, as it is not included");
  return request;
}

// Puts a metric's rewards in the place of each total's own, and drops the totals of the experiments
// that lack it. A metric that has been removed is still in its hours.
absl::Status SelectMetric(Session& session, const std::string& name, const std::string& metric,
                          v1::ListTotalsResponse& all) {
  std::map<std::string, bool> has_metric;
  if (!name.empty()) has_metric[name] = false;
  for (v1::HourlyTotal& total : *all.mutable_totals()) {
    const auto found = std::ranges::find(total.metrics(), metric, &v1::MetricTotal::name);
    const bool is_here = found != total.metrics().end();
    has_metric[total.experiment()] |= is_here;
    total.clear_spend();
    total.set_rewards(is_here ? found->rewards() : 0);
    total.set_reward_sum(is_here ? found->reward_sum() : 0);
  }
  bool known = has_metric.empty();
  for (auto& [other, has] : has_metric) {
    if (!has) {
      ASSIGN_OR_RETURN(const auto experiment, session.CallOn<v1::GetExperimentRequest>(other));
      has = std::ranges::count(experiment.metrics(), metric, &v1::Metric::name) > 0;
    }
    known |= has;
  }
  auto& totals = *all.mutable_totals();
  totals.erase(
      std::remove_if(totals.begin(), totals.end(),
                     [&](const v1::HourlyTotal& total) { return !has_metric[total.experiment()]; }),
      totals.end());
  return known ? absl::OkStatus()
               : Invalid("--metric", Quote(metric), " is not a metric of ",
                         name.empty() ? "any of them" : name);
}

bool HasSpend(const v1::ListTotalsResponse& all) {
  return std::ranges::any_of(all.totals(), &v1::HourlyTotal::has_spend);
}

void WriteTotalsCsv(const v1::ListTotalsResponse& all, const TotalsLayout& layout) {
  const bool has_spend = HasSpend(all);
  std::cout << (layout.names_experiments ? "experiment," : "") << (layout.by_day ? "day" : "hour")
            << ",arm,selections,rewards,reward_sum,window" << (has_spend ? ",spend\n" : "\n");
  CsvWriter writer(std::cout);
  for (const v1::HourlyTotal& total : all.totals()) {
    if (layout.names_experiments) writer.Add(total.experiment());
    writer.Add(layout.ShowStart(total))
        .Add(total.arm())
        .Add(static_cast<double>(total.selections()))
        .Add(static_cast<double>(total.rewards()));
    writer.Add(total.reward_sum()).Add(total.open() ? "open" : "closed");
    if (has_spend) writer.Add(total.spend());
    writer.EndRow();
  }
}

std::string ShowTotals(const v1::ListTotalsResponse& all, const TotalsLayout& layout) {
  Table table{{"EXPERIMENT", layout.by_day ? "DAY" : "HOUR", "ARM", "SELECTIONS", "REWARDS", "SUM",
               "WINDOW", "SPEND"}};
  const bool has_spend = HasSpend(all);
  for (const v1::HourlyTotal& total : all.totals()) {
    table.push_back({total.experiment(), layout.ShowStart(total), total.arm(),
                     FormatCount(total.selections()), FormatCount(total.rewards()),
                     absl::StrFormat("%.12g", total.reward_sum()),
                     total.final()  ? "final"
                     : total.open() ? "open"
                                    : "closed",
                     has_spend ? absl::StrFormat("%.12g", total.spend()) : ""});
  }
  DropEmptyColumn(7, table);
  if (layout.names_experiments) return Render(table, "lllrrrlr");
  for (auto& row : table) row.erase(row.begin());
  return Render(table, "llrrrlr");
}

}  // namespace

void TotalsFlags::AddTo(Command& command) {
  command.Option("--from", "TIME", from, "Print raw totals, from this date or time")
      .Option("--to", "TIME", to, "Print them up to, and not including, this one")
      .Choice("--by", {"hour", "day"}, by,
              "What each total covers (day with --time-zone, or else hour)")
      .Option("--time-zone", "ZONE", time_zone,
              "The zone of days and times, such as Europe/Berlin (UTC)")
      .Option("--metric", "NAME", metric, "Print this metric's totals")
      .Flag("--final", final, "Print only those that nothing can change any more")
      .Flag("--csv", csv, "Print them as CSV");
}

absl::Status PrintTotals(Session& session, const std::string& name, const TotalsFlags& flags) {
  if (flags.csv && session.json()) return Invalid("--csv", "cannot be given beside --json");
  const std::optional<absl::TimeZone> zone = FindTimeZone(flags.time_zone);
  if (!zone)
    return Invalid("--time-zone", Quote(flags.time_zone), " is not a zone like Europe/Berlin");
  const TotalsLayout layout{*zone, flags.by.empty() ? !flags.time_zone.empty() : flags.by == "day",
                            name.empty()};
  ASSIGN_OR_RETURN(v1::ListTotalsRequest request, MakeTotalsRequest(name, flags, layout));
  v1::ListTotalsResponse all;
  int64_t listed = 0;
  do {
    ASSIGN_OR_RETURN(auto page, session.Call<v1::ListTotalsResponse>(request));
    for (v1::HourlyTotal& total : *page.mutable_totals()) {
      if (total.final() || !flags.final) *all.add_totals() = std::move(total);
    }
    listed += page.totals_size();
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  if (listed > all.totals_size())
    std::cerr << FormatCount(listed - all.totals_size())
              << " totals are left out, as they can still change.\n";
  if (!flags.metric.empty()) RETURN_IF_ERROR(SelectMetric(session, name, flags.metric, all));

  if (!flags.csv) return session.Print(all, session.json() ? "" : ShowTotals(all, layout));
  WriteTotalsCsv(all, layout);
  return absl::OkStatus();
}

void AddTotals(Command root) {
  const auto name = std::make_shared<std::string>();
  const auto flags = std::make_shared<TotalsFlags>();
  Command command = root.Add("totals", "Print each arm's raw totals by hour or by day, for billing",
                             "  banditctl totals headlines --from 2027-03-01\n"
                             "  banditctl totals --by day --time-zone Europe/Berlin --final --csv");
  flags->AddTo(command.Optional("NAME", *name, "The experiment; left out, all"));
  command.Run([name, flags](Session& session) { return PrintTotals(session, *name, *flags); });
}

}  // namespace banditd
