#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "server/engine/serving/experiment.h"

namespace banditd {

// An experiment as the store holds it, which is also how memory holds it while it is idle.
struct SerializedExperiment {
  // Leaves out any uncommitted decisions.
  static SerializedExperiment From(const Experiment& experiment);

  // Returns DATA_LOSS if the bytes are damaged.
  absl::StatusOr<ExperimentPtr> Decode() const;

  // A stored::Definition.
  std::string definition;
  // A stored::Statistics.
  std::string statistics;
};

}  // namespace banditd
