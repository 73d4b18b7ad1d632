#include <unistd.h>

#include <iostream>
#include <thread>

#include "client/ctl/command.h"
#include "client/ctl/session.h"
#include "client/ctl/totals.h"
#include "client/ctl/views.h"
#include "server/base/status_macros.h"
#include "server/base/to_json.h"

namespace banditd {
namespace {

absl::StatusOr<v1::Report> Fetch(Session& session, const std::string& name) {
  return session.CallOn<v1::GetReportRequest, v1::Report>(name);
}

// Prints the report each second until the winner is final. It waits through a restart of the
// server.
absl::Status Watch(Session& session, const std::string& name) {
  const char* between = isatty(STDOUT_FILENO) != 0 ? "\x1b[H\x1b[2J" : "\n";
  for (bool first = true; std::cout.good(); first = false) {
    const absl::StatusOr<v1::Report> report = Fetch(session, name);
    if (report.ok()) {
      std::cout << (session.json() ? ToJson(*report, false) : between + ShowReport(*report))
                << std::flush;
      if (report->winner_final()) break;
    } else if (first || !absl::IsUnavailable(report.status())) {
      return report.status();
    } else {
      std::cerr << "Waiting for the server...\n";
    }
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
  return absl::OkStatus();
}

}  // namespace

void AddReport(Command root) {
  struct Flags {
    std::string name;
    bool watch = false;
    TotalsFlags totals;
  };
  const auto flags = std::make_shared<Flags>();
  root.Add("report", "Show how each arm is doing, and where the experiment stands",
           "  banditctl report headlines\n"
           "  banditctl report headlines --watch\n"
           "  banditctl report headlines --from 2027-03-01 --to 2027-04-01 --csv")
      .Option("NAME", "", flags->name, "The experiment")
      .Flag("-w,--watch", flags->watch,
            "Refresh each second until the winner is final; with --json, a line each")
      .Option("--from", "TIME", flags->totals.from,
              "Print raw hourly totals instead, from this UTC date or time")
      .Option("--to", "TIME", flags->totals.to, "Print them up to, and not including, this one")
      .Option("--metric", "NAME", flags->totals.metric, "Print this metric's totals")
      .Flag("--final", flags->totals.final, "Print only the hours that nothing can change any more")
      .Flag("--csv", flags->totals.csv, "Print them as CSV")
      .Run([flags](Session& session) -> absl::Status {
        if (flags->totals.any()) {
          if (flags->watch) return absl::InvalidArgumentError("--watch cannot show hourly totals");
          return PrintTotals(session, flags->name, flags->totals);
        }
        if (flags->watch) return Watch(session, flags->name);
        ASSIGN_OR_RETURN(const v1::Report report, Fetch(session, flags->name));
        return session.Print(report, ShowReport(report));
      });
}

}  // namespace banditd
