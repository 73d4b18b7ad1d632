#include "server/engine/serving/experiment.h"

#include <cassert>
#include <utility>

#include "server/engine/definition/stopping.h"

namespace banditd {
namespace {

// Returns the selections that were made before the experiment had budgets, which count against a
// TOTAL one all the same.
DeliverySums UntrackedSelections(const Definition& definition, const Statistics& statistics) {
  const Campaign& campaign = definition.campaign();
  DeliverySums earlier;
  // An impression can be committed before its decision is, so then only the first renewal can tell.
  if (campaign.budgets().empty() ||
      (definition.confirms_impressions() && !statistics.delivery.accounts.empty()))
    return earlier;
  for (const auto& [arm, sums] : statistics.Raw()) {
    const double missing =
        static_cast<double>(sums.selections) - statistics.delivery.total.Get(arm).decisions;
    if (missing > 0)
      earlier.total[arm] = {.decisions = missing,
                            .bids = missing * campaign.arm(arm).bid.value_or(1)};
  }
  return earlier;
}

}  // namespace

Experiment::Experiment(DefinitionPtr definition, Statistics statistics, int shards)
    : uid_(definition->uid()),
      can_transition_(banditd::CanTransition(definition->experiment())),
      has_budgets_(!definition->campaign().budgets().empty()),
      shards_(shards),
      progress_(statistics.running_decisions),
      statistics_(std::move(statistics), shards_, progress_),
      leases_(/*ready=*/!has_budgets_),
      replanner_(std::move(definition), statistics_, shards_, leases_) {}

DeliverySums Experiment::RenewLeases(Millis now, double held_share) {
  Leases::Renewal renewal = statistics_.WithCommitted([&](const Statistics& committed) {
    const DefinitionPtr current = definition();
    const Campaign& campaign = current->campaign();
    // Later forecasts come with each plan.
    if (!leases_.HasForecasts(campaign))
      leases_.SetForecasts(campaign, ForecastSpend(*current, committed, now));
    const DeliverySums earlier = UntrackedSelections(*current, committed);
    if (earlier.empty()) return leases_.Renew(campaign, committed.delivery, now, held_share);
    Leases::Renewal seeded =
        leases_.Renew(campaign, DeliverySums(committed.delivery) += earlier, now, held_share);
    seeded.grants += earlier;
    return seeded;
  });
  shards_.AddUncommitted(renewal.returns);
  return std::move(renewal.grants);
}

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
  has_budgets_ = !definition->campaign().budgets().empty();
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
