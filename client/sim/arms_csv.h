#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/sim/scenario.pb.h"

namespace banditd {

// The arms that one run starts with.
using ArmSet = std::vector<sim::World::Arm>;

// Parses CSV text of impressions and clicks, as scenario.proto describes it, into one set of arms
// for each test.
absl::StatusOr<std::vector<ArmSet>> ParseArmsCsv(const std::string& text);

}  // namespace banditd
