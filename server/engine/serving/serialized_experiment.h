#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "server/engine/serving/experiment.h"

namespace banditd {

// An experiment as the store holds it, which is also how memory holds it while it is idle.
struct SerializedExperiment {
  // The part of it that is known to be damaged. With kTimeZone it is sound, but this machine lacks
  // its zone.
  enum class Damage { kNone, kDefinition, kStatistics, kTimeZone };

  // Leaves out any uncommitted decisions.
  static SerializedExperiment From(const Experiment& experiment);

  // Returns DATA_LOSS if the bytes are damaged.
  absl::StatusOr<ExperimentPtr> Decode() const;

  // A stored::Definition.
  std::string definition;
  // A stored::Statistics.
  std::string statistics;
  // The store's other copy of its name. It is used only if the definition is damaged.
  std::string name;
  Damage damage = Damage::kNone;
};

}  // namespace banditd
