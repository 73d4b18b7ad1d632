#pragma once

#include <cmath>
#include <random>

#include "absl/strings/str_cat.h"
#include "client/sim/parallel_for.h"
#include "client/sim/simulator.h"
#include "client/sim/world.h"
#include "tests/support/helpers.h"

namespace banditd {

enum class PriorKind { kNone, kRight, kStale, kReversed };

// Rates are log-normal about 2%, and each prior has 100,000 selections. A stale one is from a time
// with twice the base rate, and log rates whose correlation with today's is 0.5. A reversed one
// ranks the arms in the opposite order.
inline sim::Scenario PriorScenario(PriorKind kind, int arms, const std::string& policy, int run) {
  constexpr int64_t kSelections = 100'000;
  constexpr double kSpread = 0.3;
  Random random = SeededRandom(7, run, 3);
  auto scenario = Yaml<sim::Scenario>("{decisions: 100000, experiment: {policy: " + policy + "}}");
  for (int i = 0; i < arms; ++i) {
    const double z = std::normal_distribution<double>()(random);
    const double drift = std::normal_distribution<double>()(random);
    const auto rate = [](double score) { return 0.02 * std::exp(kSpread * score); };
    sim::World::Arm& drawn = *scenario.mutable_world()->add_arms();
    drawn.set_name(absl::StrCat("arm", i));
    drawn.set_ctr(rate(z));
    v1::Arm& arm = *scenario.mutable_experiment()->add_arms();
    arm.set_name(drawn.name());
    if (kind == PriorKind::kNone) continue;
    const double past = kind == PriorKind::kRight   ? rate(z)
                        : kind == PriorKind::kStale ? 2 * rate(z / 2 + std::sqrt(0.75) * drift)
                                                    : rate(-z);
    arm.mutable_prior()->set_selections(kSelections);
    arm.mutable_prior()->set_reward_sum(std::round(kSelections * past));
  }
  return scenario;
}

struct PriorRegret {
  double regret = 0;
  double equal_split = 0;
};

// Returns means over the runs. Each kind of prior meets the same worlds.
inline PriorRegret MeasurePrior(PriorKind kind, int arms, const std::string& policy, int runs,
                                uint64_t seed) {
  std::vector<sim::Simulation::Run> results(runs);
  ParallelFor(runs, 2, [&](int run) {
    const int world = static_cast<int>(seed) * runs + run;
    results[run] = Must(Simulate(Must(Scenario::From(PriorScenario(kind, arms, policy, world), "")),
                                 seed, run))
                       .result;
  });
  PriorRegret mean;
  for (const sim::Simulation::Run& result : results) {
    mean.regret += result.regret() / runs;
    mean.equal_split += result.equal_split_regret() / runs;
  }
  return mean;
}

}  // namespace banditd
