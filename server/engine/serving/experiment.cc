#include "server/engine/serving/experiment.h"

#include <cassert>
#include <utility>

#include "server/engine/definition/stopping.h"

namespace banditd {

Experiment::Experiment(DefinitionPtr definition, Statistics statistics, int shards)
    : uid_(definition->uid()),
      can_transition_(banditd::CanTransition(definition->experiment())),
      shards_(shards),
      progress_(statistics.running_decisions),
      statistics_(std::move(statistics), shards_, progress_),
      replanner_(std::move(definition), statistics_, shards_) {}

Experiment::View Experiment::Observe(Millis now) {
  // The statistics are read first. A definition never loses an arm, so a later one has all of
  // theirs.
  Statistics statistics = statistics_.All();
  return {EffectiveDefinition(now), std::move(statistics), now};
}

void Experiment::Redefine(const DefinitionPtr& definition) {
  statistics_.WithCommitted([&](const Statistics& committed) { Redefine(definition, committed); });
}

void Experiment::Restore(const DefinitionPtr& definition, Statistics statistics,
                         bool forget_collected) {
  // Both change in one step, since the statistics may have arms that the old definition lacks.
  statistics_.Restore(std::move(statistics), forget_collected,
                      [&](const Statistics& committed) { Redefine(definition, committed); });
}

void Experiment::Redefine(const DefinitionPtr& definition, const Statistics& committed) {
  assert(definition->uid() == uid_);
  replanner_.Redefine(definition, committed);
  can_transition_ = banditd::CanTransition(definition->experiment());
}

DefinitionPtr Experiment::NextDefinition(Millis now) {
  if (!CanTransition()) return nullptr;
  // The definition cannot change while the statistics are locked.
  return statistics_.WithCommitted([&](const Statistics& committed) {
    const DefinitionPtr current = definition();
    int winner = kNoArm;
    if (current->state() == v1::Experiment::RUNNING) {
      if (const SnapshotPtr snapshot = replanner_.CurrentSnapshot())
        winner = snapshot->plan().ProvenWinner();
    } else if (const std::optional<Millis> due = WinnerDue(*current, committed);
               due && now > *due) {
      if (const SnapshotPtr snapshot = replanner_.SnapshotAfter(*due, now))
        winner = snapshot->winner();
    }
    return banditd::NextDefinition(*current, progress_.At(now), winner);
  });
}

void Experiment::PlanTransition(Millis now) {
  // Asking for the next definition outdates a plan that is too old to name the winner.
  if (CanTransition() && NextDefinition(now) == nullptr) replanner_.ReplanIfOutdated();
}

DefinitionPtr Experiment::EffectiveDefinition(Millis now) {
  DefinitionPtr next = NextDefinition(now);
  return next != nullptr ? next : definition();
}

}  // namespace banditd
