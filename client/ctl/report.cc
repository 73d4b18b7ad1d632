#include <unistd.h>

#include <iostream>
#include <thread>

#include "client/ctl/command.h"
#include "client/ctl/session.h"
#include "client/ctl/views.h"
#include "client/sim/message_file.h"
#include "server/engine/status_macros.h"

namespace banditd {
namespace {

absl::StatusOr<v1::Report> Fetch(Session& session, const std::string& name) {
  return session.CallOn<v1::GetReportRequest, v1::Report>(name);
}

// Rides out a restart of the server, and ends when the winner is final.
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
  };
  const auto flags = std::make_shared<Flags>();
  root.Add("report", "Show how each arm is doing, and where the experiment stands",
           "  banditctl report headlines\n"
           "  banditctl report headlines --watch")
      .Option("NAME", "", flags->name, "The experiment")
      .Flag("-w,--watch", flags->watch,
            "Refresh each second until the winner is final; with --json, a line each")
      .Run([flags](Session& session) -> absl::Status {
        if (flags->watch) return Watch(session, flags->name);
        ASSIGN_OR_RETURN(const v1::Report report, Fetch(session, flags->name));
        return session.Print(report, ShowReport(report));
      });
}

}  // namespace banditd
