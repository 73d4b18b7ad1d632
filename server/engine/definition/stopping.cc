#include "server/engine/definition/stopping.h"

#include <algorithm>

#include "server/policy/plans/policy.h"

namespace banditd {
namespace {

// A reward that arrives in the window's last moment still has to be committed and followed, which
// takes two ticks and a commit.
constexpr Millis kCommitGracePeriod = 250;

DefinitionPtr FinalizeWinner(const Definition& definition, const Statistics& statistics,
                             Millis now) {
  // A replica may have made decisions just after the stop.
  const auto& periods = statistics.history.periods();
  const Millis last = std::max(ToMillis(definition.experiment().stop_time()),
                               periods.empty() ? 0 : periods.back().last);
  if (now <= definition.WindowsClose(0, last) + kCommitGracePeriod || definition.active().empty())
    return nullptr;
  return *Stop(definition, LeaderName(definition, statistics, now), now);
}

}  // namespace

const std::string& LeaderName(const Definition& definition, const Statistics& statistics,
                              Millis now) {
  const auto plan = MakePlan(definition.MakePolicyInput(statistics, now));
  return definition.arm(plan->Leader({.arms = definition.active()})).name();
}

bool CanTransition(const v1::Experiment& experiment) {
  return CanTransitionWithoutTraffic(experiment) ||
         (experiment.state() == v1::Experiment::RUNNING && experiment.has_stopping());
}

bool CanTransitionWithoutTraffic(const v1::Experiment& experiment) {
  return experiment.state() == v1::Experiment::STOPPED ? experiment.winner().empty()
                                                       : experiment.stopping().has_min_duration();
}

DefinitionPtr NextDefinition(const Definition& definition, const Statistics& statistics,
                             const Progress& progress, int proven) {
  const v1::Experiment& experiment = definition.experiment();
  if (experiment.state() == v1::Experiment::STOPPED && experiment.winner().empty()) {
    return FinalizeWinner(definition, statistics, progress.now);
  }
  if (experiment.state() != v1::Experiment::RUNNING || !progress.MayStop(experiment.stopping())) {
    return nullptr;
  }
  if (proven != kNoArm)
    return *Stop(definition, definition.arm(proven).name(), progress.now, /*proven=*/true);
  if (experiment.stop_after_decisions() > 0 && progress.n >= experiment.stop_after_decisions()) {
    return *Stop(definition, "", progress.now);
  }
  return nullptr;
}

}  // namespace banditd
