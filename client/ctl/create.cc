#include "absl/strings/ascii.h"
#include "client/ctl/arm_import.h"
#include "client/ctl/command.h"
#include "client/ctl/edit.h"
#include "client/ctl/experiment_flags.h"
#include "client/files/message_file.h"
#include "server/base/status_macros.h"

namespace banditd {
namespace {

struct CreateFlags {
  std::string name;
  std::string file;
  std::vector<std::string> arms;
  std::string arms_csv;
  ExperimentFlags experiment;
  bool dry_run = false;
};

absl::Status Create(const CreateFlags& flags, Session& session) {
  if (flags.file.empty() &&
      (flags.name.empty() || (flags.arms.empty() && flags.arms_csv.empty()))) {
    return absl::InvalidArgumentError("create needs -f FILE, or a NAME and --arms A,B");
  }
  v1::Experiment experiment;
  if (!flags.file.empty()) RETURN_IF_ERROR(ReadMessage(flags.file, experiment));
  if (!flags.name.empty()) experiment.set_name(flags.name);
  if (!flags.arms.empty()) experiment.clear_arms();
  for (const std::string& arm : flags.arms) {
    if (ParseNamedNumber("", arm).ok())
      return absl::InvalidArgumentError("--arms: give names alone; rates like " + arm +
                                        " are for load and simulate");
    experiment.add_arms()->set_name(std::string(absl::StripAsciiWhitespace(arm)));
  }
  if (!flags.arms_csv.empty()) {
    ASSIGN_OR_RETURN(const std::vector<ArmRow> rows, ReadArmFile(flags.arms_csv));
    RETURN_IF_ERROR(ImportArms(rows, experiment));
  }
  RETURN_IF_ERROR(flags.experiment.ApplyTo(experiment));
  return PrintRevision(session, CreateExperiment(session, experiment, flags.dry_run));
}

}  // namespace

void AddCreate(Command root) {
  const auto flags = std::make_shared<CreateFlags>();
  Command command =
      root.Add("create", "Create an experiment from a file or from flags",
               "  banditctl create -f click-models.yaml\n"
               "  banditctl create headlines --arms A,B,C --stopping evidence\n"
               "  banditctl create buttons --arms red,blue --epsilon 0.1 --window 10m");
  command.Optional("NAME", flags->name, "The experiment's name")
      .Option("-f,--file", "FILE", flags->file, "An experiment in YAML or JSON; flags override it")
      .Option("--arms", "A,B", flags->arms, "The arms; the first is the fallback")
      .Option("--arms-csv", "FILE", flags->arms_csv,
              "Take arms from a spreadsheet, as `arm import` does");
  flags->experiment.AddTo(command);
  command.Flag("--dry-run", flags->dry_run, "Check it, and change nothing")
      .Run([flags](Session& session) { return Create(*flags, session); });
}

}  // namespace banditd
