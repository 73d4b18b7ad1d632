#pragma once

#include <array>
#include <memory>

#include "server/engine/definition/definition.h"
#include "server/engine/delivery/leases.h"
#include "server/engine/serving/first_tries.h"
#include "server/policy/plan.h"
#include "server/policy/statistics/feature_space.h"

namespace banditd {

// All that a decision reads: a definition, and the plan made under it. It is replaced whole, and
// nothing in it changes but its leases and the flags of its first tries. Thread-safe.
class Snapshot {
 public:
  // `previous` is the snapshot that this one replaces, or null. The plan is made as of the latest
  // traffic, or of `not_before` if that is later.
  Snapshot(DefinitionPtr definition, const Statistics& statistics, const Snapshot* previous,
           Millis not_before = 0, std::vector<LeasePtr> leases = {});

  const Definition& definition() const { return *definition_; }
  const DefinitionPtr& shared_definition() const { return definition_; }
  const Plan& plan() const { return *plan_; }
  const FirstTries& first_tries() const { return first_tries_; }
  const FeatureSpace& features() const { return features_; }

  // There is one for each of the campaign's budgets.
  std::span<const LeasePtr> leases() const { return leases_; }
  // The best arm's value on an average request, which is the unit of budgets' prices.
  double typical_value() const { return typical_value_; }

  // The arm to serve once stopped: the declared winner if it is active, and otherwise the leader.
  int winner() const { return winner_; }
  // The arm that a pause or a stop gives to every request for which it is eligible.
  int ImposedArm(v1::Experiment::State state) const {
    return state == v1::Experiment::PAUSED ? definition_->fallback() : winner_;
  }

  // The objects whose first bytes a decision reads, for prefetching.
  std::array<const void*, 3> objects() const { return {this, definition_.get(), plan_.get()}; }
  // Starts to load the tables that those objects point to.
  void Prefetch() const {
    definition_->Prefetch();
    plan_->Prefetch();
  }

 private:
  const DefinitionPtr definition_;
  const std::unique_ptr<Plan> plan_;
  int winner_ = kNoArm;
  const FirstTries first_tries_;
  const FeatureSpace features_;
  const std::vector<LeasePtr> leases_;
  double typical_value_ = 0;
};

using SnapshotPtr = std::shared_ptr<const Snapshot>;

}  // namespace banditd
