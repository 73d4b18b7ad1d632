// Human-readable forms of the messages that more than one command prints.
#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "bandit/v1/experiment.pb.h"
#include "server/base/v1.h"

namespace banditd {

std::string ShowExperiment(const v1::Experiment& experiment);
// Says which state it is in, and what is served.
std::string ShowState(const v1::Experiment& experiment);

// Returns a line for each difference, or one line saying that there is none.
std::string ShowDifferences(const v1::Experiment& before, const v1::Experiment& after);

// Turns a name such as NOT_STARTED into words.
std::string InWords(absl::string_view name);
// Formats a sum to five significant figures, or as a whole number from 1,000 on.
std::string ShowSum(double sum);
// Formats a mean reward to four significant figures.
std::string ShowMean(double mean);
std::string ShowPercent(double share);
std::string ShowTime(const google::protobuf::Timestamp& time);

}  // namespace banditd
