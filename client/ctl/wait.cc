#include "client/ctl/command.h"
#include "client/ctl/poll.h"
#include "client/ctl/session.h"
#include "client/ctl/views.h"
#include "server/base/status_macros.h"
#include "server/engine/definition/definition.h"

namespace banditd {
namespace {

struct WaitFlags {
  std::string name;
  std::string condition = "stopped";
  std::optional<google::protobuf::Duration> timeout;
};

absl::Status Wait(const WaitFlags& flags, Session& session) {
  using std::chrono::milliseconds;
  v1::Experiment experiment;
  const auto holds = [&]() -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(experiment, session.CallOn<v1::GetExperimentRequest>(flags.name));
    if (flags.condition == "winner") return !experiment.winner().empty();
    return InWords(v1::Experiment::State_Name(experiment.state())) == flags.condition;
  };
  const absl::Status status =
      Poll(milliseconds(250),
           flags.timeout ? milliseconds(ToMillis(*flags.timeout)) : milliseconds::max(), holds);
  if (absl::IsDeadlineExceeded(status) && !experiment.name().empty())
    return absl::DeadlineExceededError(absl::StrCat(status.message(), "; ", ShowState(experiment)));
  RETURN_IF_ERROR(status);
  return session.Print(experiment, ShowState(experiment) + ".\n");
}

}  // namespace

void AddWait(Command root) {
  const auto flags = std::make_shared<WaitFlags>();
  root.Add("wait", "Wait until an experiment has stopped, or has its final winner",
           "  banditctl wait headlines --for stopped\n"
           "  banditctl wait headlines --for winner --timeout 2h --json")
      .Option("NAME", "", flags->name, "The experiment")
      .Choice("--for", {"stopped", "winner", "running", "paused"}, flags->condition,
              "What to wait for (stopped)")
      .Option("--timeout", "DURATION", flags->timeout, "Exit with 5 after this long (never)")
      .Run([flags](Session& session) { return Wait(*flags, session); });
}

}  // namespace banditd
