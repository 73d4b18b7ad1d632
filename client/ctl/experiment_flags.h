#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "bandit/v1/experiment.pb.h"
#include "client/ctl/command.h"
#include "server/base/v1.h"

namespace banditd {

// The flags that set parts of an experiment, for each command that makes or edits one.
struct ExperimentFlags {
  void AddTo(Command& command);

  // Replaces the parts that were given.
  absl::Status ApplyTo(v1::Experiment& experiment) const;

  std::optional<double> epsilon;
  std::string policy;
  std::string stopping;
  std::optional<google::protobuf::Duration> window;
  std::optional<double> holdout;
};

// Parses "thompson", "equal", "epsilon=0.1", or a policy in YAML.
absl::StatusOr<v1::Policy> ParsePolicy(const std::string& text);

// Splits "NAME=NUMBER", for the flag called `flag`.
absl::StatusOr<std::pair<std::string, double>> ParseNamedNumber(const std::string& flag,
                                                                const std::string& text);

}  // namespace banditd
