#include "server/engine/serving/snapshot.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "server/engine/definition/leader.h"
#include "server/policy/plans/policy.h"

namespace banditd {
namespace {

std::unique_ptr<Plan> PlanWithTypicalBids(const Definition& definition,
                                          const Statistics& statistics, Millis now) {
  const std::vector<double> bids = definition.campaign().TypicalBids(statistics.delivery);
  PolicyInput input = definition.MakePolicyInput(statistics, now);
  input.bids = bids;
  return MakePlan(input);
}

}  // namespace

Snapshot::Snapshot(DefinitionPtr definition, const Statistics& statistics, const Snapshot* previous,
                   Millis not_before, std::vector<LeasePtr> leases)
    : definition_(std::move(definition)),
      plan_(PlanWithTypicalBids(*definition_, statistics, std::max(statistics.as_of, not_before))),
      winner_(definition_->FindActive(definition_->experiment().winner())),
      first_tries_(*definition_, statistics,
                   previous == nullptr ? nullptr : &previous->first_tries_),
      features_(definition_->experiment(), statistics.context),
      leases_(std::move(leases)) {
  if (winner_ == kNoArm) winner_ = LeaderOf(*plan_, *definition_, statistics);
  if (!definition_->campaign().has_pacing()) return;
  // Where nothing has a value yet, any unit lets the prices decide.
  typical_value_ = 1e-30;
  for (const double value : TypicalValues(*plan_, *definition_, statistics)) {
    if (value > Plan::kNoMean) typical_value_ = std::max(typical_value_, std::abs(value));
  }
}

}  // namespace banditd
