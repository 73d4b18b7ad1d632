#include <unistd.h>

#include <iostream>

#include "client/ctl/command.h"
#include "client/ctl/poll.h"
#include "client/ctl/report_view.h"
#include "client/ctl/session.h"
#include "client/ctl/totals.h"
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
  return Poll(std::chrono::seconds(1), std::chrono::milliseconds::max(),
              [&]() -> absl::StatusOr<bool> {
                ASSIGN_OR_RETURN(const v1::Report report, Fetch(session, name));
                std::cout << (session.json() ? ToJson(report, false) : between + ShowReport(report))
                          << std::flush;
                return report.winner_final() || !std::cout.good();
              });
}

}  // namespace

void AddReport(Command root) {
  struct Flags {
    std::string name;
    bool watch = false;
    TotalsFlags totals;
  };
  const auto flags = std::make_shared<Flags>();
  Command command =
      root.Add("report", "Show how each arm is doing, and where the experiment stands",
               "  banditctl report headlines\n"
               "  banditctl report headlines --watch\n"
               "  banditctl report headlines --from 2027-03-01 --to 2027-04-01 --csv");
  command.Option("NAME", "", flags->name, "The experiment")
      .Flag("-w,--watch", flags->watch,
            "Refresh each second until the winner is final; with --json, a line each");
  flags->totals.AddTo(command);
  command.Run([flags](Session& session) -> absl::Status {
    if (flags->totals.any()) {
      if (flags->watch) return absl::InvalidArgumentError("--watch cannot show totals");
      return PrintTotals(session, flags->name, flags->totals);
    }
    if (flags->watch) return Watch(session, flags->name);
    ASSIGN_OR_RETURN(const v1::Report report, Fetch(session, flags->name));
    return session.Print(report, ShowReport(report));
  });
}

}  // namespace banditd
