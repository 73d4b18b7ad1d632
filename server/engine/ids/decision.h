#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "server/engine/definition/definition.h"
#include "server/engine/definition/limits.h"
#include "server/engine/ids/sections.h"
#include "server/policy/statistics/statistics.h"

namespace banditd {

// All that a reward needs to know of its decision. It travels in the decision id, so the server
// remembers nothing.
struct Decision {
  // The experiment's.
  uint64_t uid = 0;
  int arm = kNoArm;
  // The experiment's state for this decision.
  v1::Experiment::State phase = v1::Experiment::RUNNING;
  // Whether it becomes a selection only once it is known to have been shown.
  bool awaits_impression = false;
  // Whether its server's clock was behind the time at which the newest arm was added, so that
  // `time` cannot tell which arms existed.
  bool clock_behind = false;
  Millis time = 0;
  Millis window = 0;
  // These two come from the IdCounter, and together are unique. The counter has 48 bits.
  uint64_t process = 0;
  uint64_t counter = 0;
  IdSections sections;
  // Whether 0.1.0 issued it. That release kept no record of what a reward added.
  bool from_version_1 = false;

  bool running() const { return phase == v1::Experiment::RUNNING; }
  Trial trial() const { return {time, arm, sections.context, sections.rivals, sections.peers}; }
  Terms terms() const {
    return sections.terms.empty() ? Terms{0, kDefaultRetractFor / kSecond} : sections.terms.front();
  }
  double holdout_share() const { return std::bit_cast<double>(uint64_t{terms().holdout_share}); }
  Millis retract_for() const { return Millis{terms().retract_for_seconds} * kSecond; }
  bool operator==(const Decision&) const = default;
};

// Makes an opened decision fit its experiment as that is now. After a restore, it returns NOT_FOUND
// if the store never had the decision's arm. It forgets any rival that the store never had, or that
// has been reset since.
absl::Status FitToDefinition(const Definition& definition, Decision& decision);

}  // namespace banditd
