#include <algorithm>
#include <iostream>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "client/ctl/command.h"
#include "client/ctl/edit.h"
#include "client/files/message_file.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/campaign.h"
#include "server/engine/definition/describe.h"

namespace banditd {
namespace {

struct ApplyFlags {
  std::string file;
  bool prune = false;
  bool dry_run = false;
};

// Returns the file's experiment, without anything that would undo an operator's manual change.
v1::Experiment Merge(const v1::Experiment& live, v1::Experiment wanted, bool prune) {
  absl::flat_hash_map<std::string, v1::Arm*> listed;
  for (v1::Arm& arm : *wanted.mutable_arms()) listed.emplace(arm.name(), &arm);
  for (const v1::Arm& arm : live.arms()) {
    const auto found = listed.find(arm.name());
    if (found == listed.end()) {
      if (prune || arm.state() == v1::Arm::RETIRED) continue;
      *wanted.add_arms() = arm;
      std::cerr << "Keeping the arm " << Quote(arm.name())
                << ", which the file leaves out; --prune retires it.\n";
    } else if (arm.state() != v1::Arm::ACTIVE && found->second->state() <= v1::Arm::ACTIVE) {
      found->second->set_state(arm.state());
      std::cerr << "The arm " << Quote(arm.name()) << " stays " << v1::Arm::State_Name(arm.state())
                << "; `banditctl arm resume` serves it again.\n";
    }
  }
  for (const v1::Metric& metric : live.metrics()) {
    if (prune || std::ranges::count(wanted.metrics(), metric.name(), &v1::Metric::name) > 0)
      continue;
    *wanted.add_metrics() = metric;
    std::cerr << "Keeping the metric " << Quote(metric.name())
              << ", which the file leaves out; --prune removes it for good.\n";
  }
  absl::flat_hash_set<uint64_t> budgets;
  for (const v1::Budget& budget : wanted.budgets()) budgets.insert(BudgetId(budget));
  for (const v1::Budget& budget : live.budgets()) {
    if (prune || budgets.contains(BudgetId(budget))) continue;
    *wanted.add_budgets() = budget;
    if (wanted.time_zone().empty()) wanted.set_time_zone(live.time_zone());
    std::cerr << "Keeping the budget " << Quote(NameBudget(budget))
              << ", which the file leaves out; --prune removes it.\n";
  }
  return wanted;
}

absl::Status Apply(const ApplyFlags& flags, Session& session) {
  if (flags.file.empty()) return absl::InvalidArgumentError("apply needs -f FILE");
  v1::Experiment wanted;
  RETURN_IF_ERROR(ReadMessage(flags.file, wanted));
  absl::Status status =
      EditExperiment(session, wanted.name(), flags.dry_run, [&](v1::Experiment& live) {
        live = Merge(live, wanted, flags.prune);
        return absl::OkStatus();
      });
  return absl::IsNotFound(status) ? CreateExperiment(session, wanted, flags.dry_run) : status;
}

}  // namespace

void AddApply(Command root) {
  const auto flags = std::make_shared<ApplyFlags>();
  root.Add("apply", "Create an experiment or make it match a file; never undoes a pause",
           "  banditctl apply -f click-models.yaml --dry-run\n"
           "  banditctl apply -f click-models.yaml --prune")
      .Option("-f,--file", "FILE", flags->file, "An experiment in YAML or JSON")
      .Flag("--prune", flags->prune,
            "Retire the arms, and remove the metrics and budgets, that the file leaves out")
      .Flag("--dry-run", flags->dry_run, "Show what would change, and change nothing")
      .Run([flags](Session& session) { return Apply(*flags, session); });
}

}  // namespace banditd
