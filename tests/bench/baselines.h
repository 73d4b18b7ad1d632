#pragma once

#include "client/sim/scenario.h"

namespace banditd {

// Policies as textbooks give them, written apart from the engine. They replan 400 times a run and
// count a pending click as no click.
enum class Baseline { kEpsilonGreedy, kThompson };

// One run. Epsilon is 0.1, and the greedy choice is the eligible arm with the highest raw mean,
// pooled over all requests, times its bid. Thompson sampling starts from Beta(1, 1), and is only
// for clicks without bids. Neither reads a request's context.
sim::Simulation::Run RunBaseline(Baseline baseline, const Scenario& scenario, uint64_t seed,
                                 int run);

}  // namespace banditd
