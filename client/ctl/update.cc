#include "client/ctl/command.h"
#include "client/ctl/edit.h"
#include "client/ctl/experiment_flags.h"

namespace banditd {

void AddUpdate(Command root) {
  struct Flags {
    std::string name;
    ExperimentFlags experiment;
    bool dry_run = false;
  };
  const auto flags = std::make_shared<Flags>();
  Command command = root.Add(
      "update", "Change the policy, stopping rule, window or holdout, keeping what was learned",
      "  banditctl update headlines --epsilon 0.05\n"
      "  banditctl update headlines --policy '{thompson: {min_share: 0.01}}'\n"
      "  banditctl update headlines --stopping never");
  command.Option("NAME", "", flags->name, "The experiment");
  flags->experiment.AddTo(command);
  command.Flag("--dry-run", flags->dry_run, "Show what would change, and change nothing")
      .Run([flags](Session& session) {
        return PrintRevision(session, EditExperiment(session, flags->name, flags->dry_run,
                                                     [&](v1::Experiment& experiment) {
                                                       return flags->experiment.ApplyTo(experiment);
                                                     }));
      });
}

}  // namespace banditd
