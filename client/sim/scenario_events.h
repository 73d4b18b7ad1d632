#pragma once

#include <string>

#include "absl/status/status.h"
#include "client/sim/scenario.pb.h"
#include "server/base/v1.h"

namespace banditd {

// Checks an arm's refunds, metrics and bot, and fills in their defaults. It adds to the experiment
// each of the arm's metrics that it does not list.
absl::Status ResolveEvents(const std::string& field, sim::World::Arm& arm,
                           v1::Experiment& experiment);

}  // namespace banditd
