#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "client/sim/scenario.h"
#include "client/sim/truth.h"
#include "server/policy/statistics/statistics.h"

namespace banditd {

// How a run stood after some of its decisions.
struct CurvePoint {
  double decisions = 0;
  // Since the end of the warm-up, in which a curve has no points.
  double mean_reward = 0;
  double regret = 0;
  // The share of the decisions since the point before that went to a best eligible arm.
  double best_share = 0;
};

// The server's report at the end of a run, with late rewards still pending, and what it estimates.
struct ReportAndTruth {
  v1::Report report;
  Truth truth;
};

struct SimulateOptions {
  // Fills in the run's `ending`. It changes nothing else in the result.
  bool with_report = false;
  // Also fills in its `truth`, whose cost grows with the square of the arms.
  bool with_truth = false;
  // Is called after each step, with the time since the start.
  std::function<void(Millis, const Statistics&)> observe;
};

struct SimulatedRun {
  sim::Simulation::Run result;
  // Every run of a scenario has its points at the same decisions.
  std::vector<CurvePoint> curve;
  std::optional<ReportAndTruth> ending;
};

// One run on the server's engine under a simulated clock. The engine is told only what a server
// would be: decisions as they are made, and impressions and rewards as they arrive. The same
// arguments give the same result.
absl::StatusOr<SimulatedRun> Simulate(const Scenario& scenario, uint64_t seed, int run,
                                      const SimulateOptions& options = {});

}  // namespace banditd
