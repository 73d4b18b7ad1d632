#pragma once

#include <array>
#include <memory>

#include "client/sim/world.h"
#include "server/engine/definition/edits.h"
#include "server/engine/serving/decide.h"
#include "tests/support/counting.h"
#include "tests/support/scenarios.h"

namespace banditd {

inline Scenario SlateScenario(int arms, int pages) {
  return ScenarioOf(absl::StrCat("{decisions: ", pages,
                                 ", world: {slots: [1, 0.5, 0.25], random_arms: {count: ", arms,
                                 ", ctr: 0.02, spread: 0.5}}}"));
}

// Returns the regret of a selector that makes one call for each slot, to an experiment of that
// slot's own, and lists the arms that are not on the page yet.
inline double RegretOfACallForEachSlot(const Scenario& scenario, uint64_t seed, int run) {
  World world(scenario, seed, run);
  Random random = SeededRandom(seed, run, 2);
  const DefinitionPtr definition = Must(Create(world.experiment(), 1, kDay));
  std::array<std::unique_ptr<Experiment>, 3> experiments;
  for (auto& experiment : experiments)
    experiment = std::make_unique<Experiment>(definition, Statistics(), 1);
  World::AdRequest page;
  world.DrawRequest(page);
  const auto values = world.ValueSlots(page, page.eligible);
  std::array<Statistics, 3> deltas;
  double regret = 0;
  const int64_t pages = scenario.spec.decisions();
  for (int64_t made = 0, next_commit = 0; made < pages; ++made) {
    const Millis now = kDay + kDay * made / pages;
    std::vector<int> left = page.eligible;
    for (int slot = 0; slot < 3; ++slot) {
      v1::ChooseArmRequest request;
      for (const int arm : left) request.mutable_eligible()->add_arms(world.name(arm));
      Decide(*experiments[slot], {ChooseRequests(request).all(), now, random},
             [&](const Definition&, const Answer& answer) {
               const int arm = answer.decision.arm;
               std::erase(left, arm);
               regret += values[slot].best - world.SlotShare(slot) * world.ExpectedValue(page, arm);
               if (world.DrawResponse(page, arm, slot).reward)
                 CountReward(*definition, answer.decision, 1, now, deltas[slot]);
             });
    }
    if (made < next_commit) continue;
    // These are the simulator's steps.
    next_commit = made + std::clamp<int64_t>(made / 200, 1, pages / 600);
    for (int slot = 0; slot < 3; ++slot) {
      experiments[slot]->statistics().CommitInMemory(std::exchange(deltas[slot], {}));
      experiments[slot]->replanner().ReplanIfDue();
    }
  }
  return regret;
}

}  // namespace banditd
