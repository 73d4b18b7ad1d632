#include "server/engine/serving/snapshot.h"

#include <algorithm>
#include <utility>

#include "server/policy/plans/policy.h"

namespace banditd {

Snapshot::Snapshot(DefinitionPtr definition, const Statistics& statistics, const Snapshot* previous,
                   Millis not_before)
    : definition_(std::move(definition)),
      plan_(MakePlan(
          definition_->MakePolicyInput(statistics, std::max(statistics.as_of, not_before)))),
      winner_(definition_->FindActive(definition_->experiment().winner())),
      first_tries_(*definition_, statistics,
                   previous == nullptr ? nullptr : &previous->first_tries_),
      features_(definition_->experiment(), statistics.context) {
  if (winner_ == kNoArm && !definition_->active().empty())
    winner_ = plan_->Leader({.arms = definition_->active()});
}

}  // namespace banditd
