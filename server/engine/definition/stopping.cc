#include "server/engine/definition/stopping.h"

#include <algorithm>

namespace banditd {
namespace {

// A reward that arrives in the window's last moment still has to be committed and followed, which
// takes two ticks and a commit.
constexpr Millis kCommitGracePeriod = 250;

}  // namespace

std::optional<Millis> WinnerDue(const Definition& definition, const Statistics& statistics) {
  const v1::Experiment& experiment = definition.experiment();
  if (experiment.state() != v1::Experiment::STOPPED || !experiment.winner().empty() ||
      definition.active().empty())
    return std::nullopt;
  // A replica may have made decisions just after the stop.
  const auto& periods = statistics.history.periods();
  const Millis last =
      std::max(ToMillis(experiment.stop_time()), periods.empty() ? 0 : periods.back().last);
  return definition.WindowsClose(0, last) + kCommitGracePeriod;
}

bool CanTransition(const v1::Experiment& experiment) {
  return CanTransitionWithoutTraffic(experiment) ||
         (experiment.state() == v1::Experiment::RUNNING && experiment.has_stopping());
}

bool CanTransitionWithoutTraffic(const v1::Experiment& experiment) {
  return experiment.state() == v1::Experiment::STOPPED ? experiment.winner().empty()
                                                       : experiment.stopping().has_min_duration();
}

DefinitionPtr NextDefinition(const Definition& definition, const Progress& progress, int winner) {
  const v1::Experiment& experiment = definition.experiment();
  if (experiment.state() == v1::Experiment::STOPPED && winner != kNoArm)
    return *Stop(definition, definition.arm(winner).name(), progress.now, NamedBy::kLastRewards);
  if (experiment.state() != v1::Experiment::RUNNING || !progress.MayStop(experiment.stopping())) {
    return nullptr;
  }
  if (winner != kNoArm)
    return *Stop(definition, definition.arm(winner).name(), progress.now, NamedBy::kEvidenceRule);
  if (experiment.stop_after_decisions() > 0 && progress.n >= experiment.stop_after_decisions()) {
    return *Stop(definition, "", progress.now);
  }
  return nullptr;
}

}  // namespace banditd
