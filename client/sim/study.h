#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/sim/simulator.h"

namespace banditd {

// One configuration in a comparison: a policy, or one value of a swept parameter.
struct Variant {
  std::string label;
  Scenario scenario;
  // The swept parameter's value.
  std::optional<double> value;
};

struct Study {
  // Simulates `runs` runs of each variant, on `threads` threads. Run i has the same arms in every
  // variant (common random numbers), and the result does not depend on the number of threads.
  static absl::StatusOr<Study> Simulate(const std::vector<Variant>& variants, int runs,
                                        uint64_t seed, int threads);

  sim::Simulation simulation;
  // The mean curve of each variant, and the standard errors of its points.
  std::vector<std::vector<CurvePoint>> curves;
  std::vector<std::vector<CurvePoint>> errors;
};

// Returns the means, standard errors and nearest-rank percentiles of the runs of one policy. There
// must be at least one run.
sim::Simulation::Summary Summarize(const std::vector<sim::Simulation::Run>& runs);

}  // namespace banditd
