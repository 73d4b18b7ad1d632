#pragma once

#include <filesystem>
#include <vector>

#include "absl/status/statusor.h"
#include "client/sim/arms_csv.h"
#include "client/sim/labelled_rows.h"
#include "client/sim/scenario.pb.h"
#include "server/base/v1.h"

namespace banditd {

inline const sim::World::Range& RangeOf(const sim::World::Arm& arm) {
  return arm.has_score() ? arm.score() : arm.revenue();
}

// A scenario that has been validated, with its defaults filled in.
struct Scenario {
  // Files that it names are relative to `folder`.
  static absl::StatusOr<Scenario> From(sim::Scenario spec, const std::filesystem::path& folder);

  sim::Scenario spec;
  // Run i starts with arm_sets[i % arm_sets.size()]. Random arms have no rates yet.
  std::vector<ArmSet> arm_sets;
  std::vector<LabelledRow> rows;
};

}  // namespace banditd
