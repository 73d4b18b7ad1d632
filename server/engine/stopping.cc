#include "server/engine/stopping.h"

#include <algorithm>

#include "server/policy/evidence.h"
#include "server/policy/policy.h"

namespace banditd {
namespace {

// A reward that arrives in the window's last moment still has to be committed.
constexpr Millis kCommitAllowance = 250;

DefinitionPtr FinalizeWinner(const Definition& definition, const Statistics& statistics,
                             Millis now) {
  // A replica may have made decisions just after the stop.
  const auto& periods = statistics.history.periods();
  const Millis last = std::max(ToMillis(definition.experiment().stop_time()),
                               periods.empty() ? 0 : periods.back().last);
  const Millis closes =
      std::max(last + definition.window(), definition.record().earlier_windows_close());
  if (now <= closes + kCommitAllowance || definition.active().empty()) return nullptr;
  const int leader =
      MakePlan(definition.Describe(statistics, now))->Leader({.arms = definition.active()});
  return *Stop(definition, definition.arm(leader).name(), now);
}

}  // namespace

int ProvenWinner(const Definition& definition, const Statistics& statistics) {
  if (!definition.experiment().stopping().has_evidence()) return kNoArm;
  return ProvenWinner(definition.Describe(statistics, statistics.as_of));
}

bool WaitsOnTime(const v1::Experiment& experiment) {
  return experiment.state() == v1::Experiment::STOPPED ? experiment.winner().empty()
                                                       : experiment.stopping().has_min_duration();
}

DefinitionPtr Settle(const Definition& definition, const Statistics& statistics,
                     const Progress& progress, int proven) {
  const v1::Experiment& experiment = definition.experiment();
  if (experiment.state() == v1::Experiment::STOPPED && experiment.winner().empty()) {
    return FinalizeWinner(definition, statistics, progress.now);
  }
  if (experiment.state() != v1::Experiment::RUNNING || !progress.MayStop(experiment.stopping())) {
    return nullptr;
  }
  if (proven != kNoArm) return *Stop(definition, definition.arm(proven).name(), progress.now);
  if (experiment.stop_after_decisions() > 0 && progress.n >= experiment.stop_after_decisions()) {
    return *Stop(definition, "", progress.now);
  }
  return nullptr;
}

}  // namespace banditd
