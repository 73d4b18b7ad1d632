#include "client/ctl/totals.h"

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

}  // namespace

absl::Status PrintTotals(Session& session, const std::string& name, const std::string& from,
                         const std::string& to, bool csv) {
  if (csv && session.json()) return Invalid("--csv", "cannot be given beside --json");
  v1::ListTotalsRequest request;
  request.set_name(name);
  for (const auto& [flag, text, time] :
       {std::tuple("--from", from, &v1::ListTotalsRequest::mutable_start_time),
        std::tuple("--to", to, &v1::ListTotalsRequest::mutable_end_time)}) {
    if (text.empty()) continue;
    ASSIGN_OR_RETURN(const int64_t seconds, ParseSeconds(flag, text));
    (request.*time)()->set_seconds(seconds);
  }
  v1::ListTotalsResponse all;
  do {
    ASSIGN_OR_RETURN(const auto page, session.Call<v1::ListTotalsResponse>(request));
    all.mutable_totals()->MergeFrom(page.totals());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());

  if (csv) {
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
                     total.open() ? "open" : "closed"});
  }
  return session.Print(all, Render(table, "llrrrl"));
}

}  // namespace banditd
