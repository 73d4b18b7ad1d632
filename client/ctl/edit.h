// Creating and editing experiments, for the commands that do either.
#pragma once

#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "client/ctl/session.h"

namespace banditd {

// What a call did to an experiment, or on a dry run would have done.
struct Revision {
  bool changed() const { return !before || before->etag() != after.etag(); }

  // It is left out for a new experiment.
  std::optional<v1::Experiment> before;
  v1::Experiment after;
  bool dry_run = false;
};

// Reads the experiment, lets `edit` change it and writes it back. It begins again if somebody else
// has changed it meanwhile.
absl::StatusOr<Revision> EditExperiment(Session& session, const std::string& name, bool dry_run,
                                        absl::FunctionRef<absl::Status(v1::Experiment&)> edit);

absl::StatusOr<Revision> CreateExperiment(Session& session, const v1::Experiment& experiment,
                                          bool dry_run);

// Prints a new experiment or what differs in an edited one, or passes on the error.
absl::Status PrintRevision(Session& session, const absl::StatusOr<Revision>& revision);

// Says that an arm is not made active.
std::string StaysInactiveNotice(const v1::Arm& arm);

inline constexpr char kDryRunNotice[] = "This was a dry run: nothing has changed.\n";

}  // namespace banditd
