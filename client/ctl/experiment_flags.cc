#include "client/ctl/experiment_flags.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/files/message_file.h"
#include "client/files/scalars.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace banditd {
namespace {

v1::Policy Constant(double epsilon) {
  v1::Policy policy;
  policy.mutable_epsilon_greedy()->mutable_constant()->set_epsilon(epsilon);
  return policy;
}

// Parses an experiment in which only the field `key` is set, from YAML.
absl::StatusOr<v1::Experiment> ParsePart(const std::string& key, const std::string& yaml) {
  v1::Experiment experiment;
  const absl::Status status = ParseMessage(absl::StrCat(key, ":\n ", yaml), experiment);
  if (status.ok()) return experiment;
  return Invalid("--" + key, status.message().substr(status.message().find(": ") + 2));
}

}  // namespace

void ExperimentFlags::AddTo(Command& command) {
  command.Option("--epsilon", "NUMBER", epsilon, "Use epsilon-greedy with this constant epsilon")
      .Option("--policy", "POLICY", policy,
              "thompson, equal, epsilon=0.1, or YAML as in an experiment file")
      .Option("--stopping", "RULE", stopping, "never, evidence, or YAML as in an experiment file")
      .Option("--window", "DURATION", window, "How long after a decision its reward counts")
      .Option("--holdout", "SHARE", holdout, "The share of requests that is kept from the policy");
}

absl::Status ExperimentFlags::ApplyTo(v1::Experiment& experiment) const {
  if (epsilon && !policy.empty()) return Invalid("--epsilon", "cannot be given beside --policy");
  if (epsilon) *experiment.mutable_policy() = Constant(*epsilon);
  if (!policy.empty()) {
    ASSIGN_OR_RETURN(*experiment.mutable_policy(), ParsePolicy(policy));
  }
  if (stopping == "never") {
    experiment.clear_stopping();
  } else if (!stopping.empty()) {
    ASSIGN_OR_RETURN(const v1::Experiment part, ParsePart("stopping", stopping));
    *experiment.mutable_stopping() = part.stopping();
  }
  if (window) *experiment.mutable_reward()->mutable_window() = *window;
  if (holdout) experiment.mutable_holdout()->set_share(*holdout);
  return absl::OkStatus();
}

absl::StatusOr<v1::Policy> ParsePolicy(const std::string& text) {
  if (text == "equal") return Constant(1);
  if (absl::StartsWith(text, "epsilon=")) {
    ASSIGN_OR_RETURN(const auto named, ParseNamedNumber("--policy", text));
    return Constant(named.second);
  }
  ASSIGN_OR_RETURN(const v1::Experiment part, ParsePart("policy", text));
  return part.policy();
}

absl::StatusOr<std::pair<std::string, double>> ParseNamedNumber(const std::string& flag,
                                                                const std::string& text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos) return Invalid(flag, Quote(text), " is not NAME=NUMBER");
  const absl::StatusOr<double> number = ParseNumber(text.substr(equals + 1));
  if (!number.ok()) return Invalid(flag, number.status().message());
  return std::pair(std::string(absl::StripAsciiWhitespace(text.substr(0, equals))), *number);
}

}  // namespace banditd
