// The commands pause, resume, stop, reset and delete.
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "client/ctl/command.h"
#include "client/ctl/session.h"
#include "client/ctl/views.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace banditd {
namespace {

struct LifecycleFlags {
  std::string name;
  std::string winner;
  std::string arm;
  bool yes = false;
};

absl::Status PrintState(Session& session, const absl::StatusOr<v1::Experiment>& experiment) {
  RETURN_IF_ERROR(experiment.status());
  return session.Print(*experiment, ShowState(*experiment) + ".\n");
}

absl::Status Stop(const LifecycleFlags& flags, Session& session) {
  v1::StopExperimentRequest request;
  request.set_name(flags.name);
  request.set_winner(flags.winner);
  return PrintState(session, session.Call<v1::Experiment>(request));
}

absl::Status Reset(const LifecycleFlags& flags, Session& session) {
  v1::ResetExperimentRequest request;
  request.set_name(flags.name);
  request.set_arm(flags.arm);
  ASSIGN_OR_RETURN(const auto experiment, session.Call<v1::Experiment>(request));
  std::string text =
      absl::StrCat(flags.name, " has forgotten what it learned",
                   flags.arm.empty() ? "" : " of " + Quote(flags.arm), ". Its totals stay.\n");
  if (std::ranges::any_of(experiment.arms(), [&](const v1::Arm& arm) {
        return arm.has_prior() && (flags.arm.empty() || arm.name() == flags.arm);
      }))
    text += "Priors stay too; if one no longer holds, take it out with `banditctl apply`.\n";
  if (experiment.state() != v1::Experiment::RUNNING)
    text += "It learns nothing until `banditctl resume`.\n";
  return session.Print(experiment, text);
}

absl::Status Delete(const LifecycleFlags& flags, Session& session) {
  v1::DeleteExperimentRequest request;
  request.set_name(flags.name);
  if (!flags.yes) {
    const auto experiment = session.CallOn<v1::GetExperimentRequest>(flags.name);
    // A damaged experiment cannot be read, and can be deleted.
    if (!absl::IsDataLoss(experiment.status())) RETURN_IF_ERROR(experiment.status());
    if (isatty(STDIN_FILENO) == 0)
      return absl::InvalidArgumentError("delete needs --yes where it cannot ask");
    std::cerr << "Delete " << flags.name << " and all its totals? [y/N] ";
    std::string answer;
    std::getline(std::cin, answer);
    if (answer != "y" && answer != "Y" && answer != "yes")
      return absl::CancelledError("nothing was deleted");
    if (experiment.ok()) request.set_etag(experiment->etag());
  }
  ASSIGN_OR_RETURN(const auto nothing, session.Call<google::protobuf::Empty>(request));
  return session.Print(nothing, flags.name + " is deleted.\n");
}

}  // namespace

void AddLifecycle(Command root) {
  const auto flags = std::make_shared<LifecycleFlags>();
  const auto declare = [&](const std::string& verb, const std::string& summary,
                           const std::string& more = "") {
    return root.Add(verb, summary, "  banditctl " + verb + " headlines" + more)
        .Option("NAME", "", flags->name, "The experiment");
  };
  declare("pause", "Serve the fallback arm until resumed").Run([flags](Session& session) {
    return PrintState(session, session.CallOn<v1::PauseExperimentRequest>(flags->name));
  });
  declare("resume", "Run a paused or stopped experiment again").Run([flags](Session& session) {
    return PrintState(session, session.CallOn<v1::ResumeExperimentRequest>(flags->name));
  });
  declare("stop", "Serve the winner from now on", " --winner B")
      .Option("--winner", "ARM", flags->winner, "Your choice; left out, the leader")
      .Run([flags](Session& session) { return Stop(*flags, session); });
  declare("reset", "Forget what was learned, and keep the totals", " --arm B")
      .Option("--arm", "ARM", flags->arm, "Forget only this arm")
      .Run([flags](Session& session) { return Reset(*flags, session); });
  declare("delete", "Erase an experiment and its totals", " --yes")
      .Flag("-y,--yes", flags->yes, "Do not ask")
      .Run([flags](Session& session) { return Delete(*flags, session); });
}

}  // namespace banditd
