#include "client/ctl/command.h"
#include "client/ctl/session.h"
#include "client/ctl/views.h"
#include "server/base/status_macros.h"

namespace banditd {

void AddGet(Command root) {
  const auto name = std::make_shared<std::string>();
  root.Add("get", "Show an experiment's settings and arms",
           "  banditctl get headlines\n"
           "  banditctl get headlines --json > headlines.json")
      .Option("NAME", "", *name, "The experiment")
      .Run([name](Session& session) -> absl::Status {
        ASSIGN_OR_RETURN(const auto experiment, session.CallOn<v1::GetExperimentRequest>(*name));
        return session.Print(experiment, ShowExperiment(experiment));
      });
}

}  // namespace banditd
