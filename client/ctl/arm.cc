#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/ctl/arm_import.h"
#include "client/ctl/command.h"
#include "client/ctl/edit.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace banditd {
namespace {

struct ArmFlags {
  std::string experiment;
  std::string arm;
  std::string payload;
  std::string url;
  std::string group;
  std::optional<double> bid;
  std::string file;
  bool dry_run = false;
};

absl::Status Add(const ArmFlags& flags, v1::Experiment& experiment) {
  if (std::ranges::count(experiment.arms(), flags.arm, &v1::Arm::name) > 0) {
    return absl::AlreadyExistsError(
        absl::StrCat(flags.experiment, " has an arm ", Quote(flags.arm),
                     " already; if it is not served, see `banditctl arm resume`"));
  }
  v1::Arm& arm = *experiment.add_arms();
  arm.set_name(flags.arm);
  arm.set_payload(flags.payload);
  arm.set_url(flags.url);
  arm.set_group(flags.group);
  if (flags.bid) arm.set_bid(*flags.bid);
  return absl::OkStatus();
}

absl::Status SetState(const ArmFlags& flags, v1::Arm::State state, v1::Experiment& experiment) {
  const auto arm = std::ranges::find(*experiment.mutable_arms(), flags.arm, &v1::Arm::name);
  if (arm == experiment.mutable_arms()->end()) {
    return absl::NotFoundError(absl::StrCat(flags.experiment, " has no arm ", Quote(flags.arm)));
  }
  arm->set_state(state);
  return absl::OkStatus();
}

absl::Status Import(const ArmFlags& flags, Session& session) {
  if (flags.file.empty()) return absl::InvalidArgumentError("arm import needs -f FILE");
  ASSIGN_OR_RETURN(const std::vector<ArmRow> rows, ReadArmFile(flags.file));
  const auto import_into = [&](v1::Experiment& experiment) { return ImportArms(rows, experiment); };
  return PrintRevision(session,
                       EditExperiment(session, flags.experiment, flags.dry_run, import_into));
}

}  // namespace

void AddArm(Command root) {
  const auto flags = std::make_shared<ArmFlags>();
  Command group =
      root.Add("arm", "Add, import, pause, resume or retire the arms of a live experiment",
               "  banditctl arm add headlines C --payload model-c:v1\n"
               "  banditctl arm pause headlines A");
  const auto declare = [&](const std::string& verb, const std::string& summary, auto edit) {
    Command command = group.Add(verb, summary, "  banditctl arm " + verb + " headlines C");
    command.Option("NAME", "", flags->experiment, "The experiment")
        .Option("ARM", "", flags->arm, "The arm")
        .Run([flags, edit](Session& session) {
          return PrintRevision(session, EditExperiment(session, flags->experiment, false,
                                                       [&](v1::Experiment& experiment) {
                                                         return edit(*flags, experiment);
                                                       }));
        });
    return command;
  };
  const auto to = [](v1::Arm::State state) {
    return [state](const ArmFlags& given, v1::Experiment& experiment) {
      return SetState(given, state, experiment);
    };
  };
  declare("add", "Add an arm", Add)
      .Option("--payload", "TEXT", flags->payload, "Returned with each decision for it")
      .Option("--url", "URL", flags->url, "Where a tracked click goes")
      .Option("--group", "NAME", flags->group, "Such as its advertiser")
      .Option("--bid", "NUMBER", flags->bid, "For the requests that give it none");
  group
      .Add("import", "Add or update arms from a spreadsheet's CSV",
           "  banditctl arm import headlines -f ads.csv --dry-run")
      .Option("NAME", "", flags->experiment, "The experiment")
      .Option("-f,--file", "FILE", flags->file,
              "With the column arm, and any of payload, url, group, bid, impressions and clicks")
      .Flag("--dry-run", flags->dry_run, "Show what would change, and change nothing")
      .Run([flags](Session& session) { return Import(*flags, session); });
  declare("pause", "Stop serving an arm for now", to(v1::Arm::PAUSED));
  declare("resume", "Serve a paused or retired arm again", to(v1::Arm::ACTIVE));
  declare("retire", "Stop serving an arm, and free its place", to(v1::Arm::RETIRED));
}

}  // namespace banditd
