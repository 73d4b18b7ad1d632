#include <algorithm>
#include <filesystem>
#include <iostream>
#include <sstream>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "client/ctl/command.h"
#include "client/ctl/edit.h"
#include "client/ctl/views.h"
#include "client/files/message_file.h"
#include "server/base/invalid.h"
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
  bool exit_code = false;
};

struct ExperimentFile {
  std::string path;
  v1::Experiment experiment;
};

// Returns the file's experiment, without anything that would undo an operator's pause or addition.
v1::Experiment Merge(const v1::Experiment& live, v1::Experiment wanted, bool prune,
                     std::ostream& notices) {
  if (wanted.state() == v1::Experiment::PAUSED && live.state() == v1::Experiment::RUNNING)
    notices
        << "It stays RUNNING, as a file's state holds only at creation; see `banditctl pause`.\n";
  absl::flat_hash_map<std::string, v1::Arm*> listed;
  for (v1::Arm& arm : *wanted.mutable_arms()) listed.emplace(arm.name(), &arm);
  for (const v1::Arm& arm : live.arms()) {
    const auto found = listed.find(arm.name());
    if (found == listed.end()) {
      if (prune || arm.state() == v1::Arm::RETIRED) continue;
      *wanted.add_arms() = arm;
      notices << "Keeping the arm " << Quote(arm.name())
              << ", which the file leaves out; --prune retires it.\n";
    } else if (arm.state() != v1::Arm::ACTIVE && found->second->state() <= v1::Arm::ACTIVE) {
      found->second->set_state(arm.state());
      notices << StaysInactiveNotice(arm);
    }
  }
  for (const v1::Metric& metric : live.metrics()) {
    if (prune || std::ranges::count(wanted.metrics(), metric.name(), &v1::Metric::name) > 0)
      continue;
    *wanted.add_metrics() = metric;
    notices << "Keeping the metric " << Quote(metric.name())
            << ", which the file leaves out; --prune removes it for good.\n";
  }
  absl::flat_hash_set<uint64_t> budgets;
  for (const v1::Budget& budget : wanted.budgets()) budgets.insert(BudgetId(budget));
  for (const v1::Budget& budget : live.budgets()) {
    if (prune || budgets.contains(BudgetId(budget))) continue;
    *wanted.add_budgets() = budget;
    if (wanted.time_zone().empty()) wanted.set_time_zone(live.time_zone());
    notices << "Keeping the budget " << Quote(NameBudget(budget))
            << ", which the file leaves out; --prune removes it.\n";
  }
  return wanted;
}

// What it has to say of the file goes to standard error, after `prefix`, unless that is left out.
absl::StatusOr<Revision> ApplyOne(Session& session, const v1::Experiment& wanted,
                                  const ApplyFlags& flags,
                                  const std::optional<std::string>& prefix) {
  std::stringstream notices;
  absl::StatusOr<Revision> revision =
      EditExperiment(session, wanted.name(), flags.dry_run, [&](v1::Experiment& live) {
        notices.str("");
        live = Merge(live, wanted, flags.prune, notices);
        return absl::OkStatus();
      });
  for (std::string line; prefix && std::getline(notices, line);)
    std::cerr << *prefix << line << "\n";
  return absl::IsNotFound(revision.status()) ? CreateExperiment(session, wanted, flags.dry_run)
                                             : revision;
}

// Hidden files and folders, such as .git, are passed over.
absl::StatusOr<std::vector<std::string>> FindExperimentFiles(const std::string& folder) try {
  std::vector<std::string> paths;
  for (std::filesystem::recursive_directory_iterator
           entry(folder, std::filesystem::directory_options::follow_directory_symlink),
       end;
       entry != end; ++entry) {
    const std::string ending = absl::AsciiStrToLower(entry->path().extension().string());
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (ending == ".yaml" || ending == ".yml" || ending == ".json") {
      paths.push_back(entry->path());
    }
  }
  if (paths.empty()) return Invalid(folder, "has no .yaml, .yml or .json file");
  std::ranges::sort(paths);
  return paths;
} catch (const std::filesystem::filesystem_error& error) {
  return Invalid(error.path1().string(), error.code().message());
}

// Names every file that is at fault. It stops early only if the server cannot say.
absl::StatusOr<std::vector<Revision>> CheckFiles(Session& session, ApplyFlags flags,
                                                 std::vector<ExperimentFile>& files) {
  flags.dry_run = true;
  std::vector<Revision> revisions;
  absl::flat_hash_map<std::string, std::string> paths;
  const auto check = [&](ExperimentFile& file) -> absl::Status {
    RETURN_IF_ERROR(ReadMessage(file.path, file.experiment));
    if (const auto [first, is_new] = paths.emplace(file.experiment.name(), file.path);
        !is_new && !first->first.empty())
      return Invalid(file.path, "the name ", Quote(first->first), " is in ", first->second, " too");
    absl::StatusOr<Revision> revision = ApplyOne(session, file.experiment, flags, file.path + ": ");
    if (!revision.ok())
      return {revision.status().code(), absl::StrCat(file.path, ": ", revision.status().message())};
    revisions.push_back(*std::move(revision));
    return absl::OkStatus();
  };
  absl::Status first_fault;
  for (ExperimentFile& file : files) {
    absl::Status status = check(file);
    if (absl::IsUnavailable(status) || absl::IsUnauthenticated(status) ||
        absl::IsDeadlineExceeded(status))
      return status;
    if (!status.ok()) std::cerr << status.message() << "\n";
    first_fault.Update(status);
  }
  if (first_fault.ok()) return revisions;
  return absl::Status(first_fault.code(),
                      absl::StrCat("nothing was changed, as ", files.size() - revisions.size(),
                                   " of ", files.size(), " files cannot be applied"));
}

// Returns whether anything differed.
absl::StatusOr<bool> ApplyFolder(const ApplyFlags& flags, Session& session) {
  ASSIGN_OR_RETURN(const std::vector<std::string> paths, FindExperimentFiles(flags.file));
  std::vector<ExperimentFile> files(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) files[i].path = paths[i];
  ASSIGN_OR_RETURN(std::vector<Revision> revisions, CheckFiles(session, flags, files));

  v1::ListExperimentsResponse applied;
  int changed = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    absl::StatusOr<Revision> revision = std::move(revisions[i]);
    if (revision->changed() && !flags.dry_run)
      revision = ApplyOne(session, files[i].experiment, flags, std::nullopt);
    if (!revision.ok()) {
      return absl::Status(
          revision.status().code(),
          absl::StrCat(paths[i], ": ", revision.status().message(),
                       "\nThe files before it were applied; run this again for the rest."));
    }
    const auto& [before, after, dry_run] = *revision;
    if (session.json()) *applied.add_experiments() = after;
    if (!revision->changed()) continue;
    ++changed;
    if (!session.json())
      std::cout << (before ? ShowDifferences(*before, after)
                           : after.name() + (dry_run ? ": to be created\n" : ": created\n"));
  }
  RETURN_IF_ERROR(
      session.Print(applied, absl::StrCat(changed, flags.dry_run ? " to change, " : " changed, ",
                                          std::ssize(files) - changed, " unchanged.\n",
                                          flags.dry_run ? kDryRunNotice : "")));
  return changed > 0;
}

absl::StatusOr<bool> ApplyFile(const ApplyFlags& flags, Session& session) {
  v1::Experiment wanted;
  RETURN_IF_ERROR(ReadMessage(flags.file, wanted));
  const absl::StatusOr<Revision> revision = ApplyOne(session, wanted, flags, "");
  RETURN_IF_ERROR(PrintRevision(session, revision));
  return revision->changed();
}

absl::Status Apply(const ApplyFlags& flags, Session& session) {
  if (flags.file.empty()) return absl::InvalidArgumentError("apply needs -f FILE or -f FOLDER");
  if (flags.exit_code && !flags.dry_run) return Invalid("--exit-code", "needs --dry-run");
  std::error_code not_a_folder;
  ASSIGN_OR_RETURN(const bool differs, std::filesystem::is_directory(flags.file, not_a_folder)
                                           ? ApplyFolder(flags, session)
                                           : ApplyFile(flags, session));
  return flags.exit_code && differs
             ? absl::Status(kDriftCode, "the server differs from " + flags.file)
             : absl::OkStatus();
}

}  // namespace

void AddApply(Command root) {
  const auto flags = std::make_shared<ApplyFlags>();
  root.Add("apply", "Create experiments or make them match their files; never undoes a pause",
           "  banditctl apply -f click-models.yaml --dry-run\n"
           "  banditctl apply -f click-models.yaml --prune\n"
           "  banditctl apply -f experiments/ --dry-run --exit-code")
      .Option(
          "-f,--file", "FILE", flags->file,
          "An experiment in YAML or JSON, or a folder of them, all checked before any is applied")
      .Flag("--prune", flags->prune,
            "Retire the arms, and remove the metrics and budgets, that the file leaves out")
      .Flag("--dry-run", flags->dry_run, "Show what would change, and change nothing")
      .Flag("--exit-code", flags->exit_code, "With --dry-run, exit with 7 if anything would change")
      .Run([flags](Session& session) { return Apply(*flags, session); });
}

}  // namespace banditd
