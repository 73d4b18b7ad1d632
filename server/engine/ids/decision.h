#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "server/engine/definition/definition.h"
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

  bool running() const { return phase == v1::Experiment::RUNNING; }
  Trial trial() const { return {time, arm, sections.context, sections.rivals, sections.peers}; }
  Millis deadline() const { return time + window; }
  bool operator==(const Decision&) const = default;
};

// Makes an opened decision fit its experiment as that is now. After a restore, it returns NOT_FOUND
// if the store never had the decision's arm, and forgets any such arms among its rivals.
absl::Status FitToDefinition(const Definition& definition, Decision& decision);

// Returns a reward's value, or an error if the experiment does not accept it. A caller may leave
// out the value of a click.
absl::StatusOr<double> RewardValue(const v1::Reward& rule, std::optional<double> reward);

// Adds a selection to the denominators of a contextual or targeted decision. A SCORE is not added
// until its reward comes, since until then its value is unknown.
void CountExposure(const Definition& definition, const Decision& decision, Statistics& delta);

// Adds to `delta` the first report that a decision was shown.
void CountImpression(const Definition& definition, const Decision& decision, Statistics& delta);

// Adds to `delta` a decision's first reward, which came at `now`.
void CountReward(const Definition& definition, const Decision& decision, double value, Millis now,
                 Statistics& delta);

}  // namespace banditd
