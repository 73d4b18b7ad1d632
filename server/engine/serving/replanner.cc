#include "server/engine/serving/replanner.h"

#include <algorithm>
#include <cassert>
#include <memory>
#include <utility>

namespace banditd {
namespace {

// A plan is due once the decisions have grown by one part in this many, so the number of plans
// grows only with the logarithm of the traffic. The values are judgements: finer steps cost more
// plans, and coarser ones leave a plan in use for longer after the data have turned against it.
constexpr int64_t kGrowthPartsWithRewards = 100;
constexpr int64_t kGrowthPartsWithoutRewards = 20;
// These plans cost far more.
constexpr int64_t kGrowthPartsContextual = 50;
// These cost little, and each reward makes one in any case.
constexpr int64_t kGrowthPartsEpsilonGreedy = 200;

}  // namespace

Replanner::Replanner(DefinitionPtr definition, const LiveStatistics& statistics, Shards& shards,
                     Leases& leases)
    : statistics_(statistics),
      shards_(shards),
      leases_(leases),
      plan_size_(definition->plan_size()),
      definition_(std::move(definition)) {}

DefinitionPtr Replanner::definition() const {
  const Lock lock(mutex_);
  return definition_;
}

void Replanner::Redefine(DefinitionPtr definition, const Statistics& committed) {
  const Lock lock(mutex_);
  assert(definition->arm_count() >= definition_->arm_count());
  plan_size_ = definition->plan_size();
  definition_ = std::move(definition);
  n_at_definition_ = committed.running_decisions;
  not_before_ = 0;
  ++requests_;
}

SnapshotPtr Replanner::CurrentSnapshot() const {
  const Lock lock(mutex_);
  return IsOutdated() ? nullptr : snapshot_;
}

SnapshotPtr Replanner::SnapshotAfter(Millis due, Millis now) {
  const Lock lock(mutex_);
  if (not_before_ > due) {
    if (IsOutdated()) return nullptr;
    if (planned_version_ >= statistics_.rewarded_version()) return snapshot_;
  }
  not_before_ = now;
  ++requests_;
  return nullptr;
}

bool Replanner::IsDue() const {
  if (!IsStale()) return false;
  if (IsOutdated()) return true;
  const int64_t n = statistics_.WithCommitted(
      [](const Statistics& committed) { return committed.running_decisions; });
  const Lock lock(mutex_);
  const Definition& definition = *definition_;
  const bool rewarded = statistics_.rewarded_version() > planned_version_;
  // Growth is measured from the last edit, because a new arm starts learning from nothing.
  const auto has_grown = [since_plan = n - n_at_plan_, since_edit = n - n_at_definition_](
                             int64_t parts) { return since_plan * parts > since_edit; };
  // A forecast of spend comes with each plan, and changes with time alone.
  if (std::ranges::any_of(definition.campaign().budgets(), &Campaign::Budget::is_spend))
    return true;
  if (definition.replans_on_each_reward()) return rewarded || has_grown(kGrowthPartsEpsilonGreedy);
  if (definition.contextual()) return has_grown(kGrowthPartsContextual);
  return has_grown(rewarded ? kGrowthPartsWithRewards : kGrowthPartsWithoutRewards);
}

void Replanner::Replan() {
  const Lock planning(planning_);
  if (IsStale()) PlanFromCopy();
}

void Replanner::ReplanIfOutdated() {
  if (!IsOutdated()) return;
  const Lock planning(planning_);
  if (IsOutdated()) PlanFromCopy();
}

void Replanner::ReplanIfDue() {
  const Lock planning(planning_);
  if (!IsDue()) return;
  if (plan_size() != PlanSize::kSmall) return PlanFromCopy();
  statistics_.WithCommitted([&](const Statistics& committed)
                                ABSL_NO_THREAD_SAFETY_ANALYSIS { Plan(ReadBasis(), committed); });
}

Replanner::Basis Replanner::ReadBasis() const {
  const Lock lock(mutex_);
  return {definition_, not_before_, statistics_.version(), requests_};
}

void Replanner::PlanFromCopy() {
  const auto [basis, copy] = statistics_.WithCommitted(
      [&](const Statistics& committed) { return std::pair(ReadBasis(), committed); });
  Plan(basis, copy);
}

void Replanner::Plan(const Basis& basis, const Statistics& committed) {
  const SnapshotPtr previous = [&] {
    const Lock lock(mutex_);
    return snapshot_;
  }();
  const Campaign& campaign = basis.definition->campaign();
  auto next = std::make_shared<const Snapshot>(basis.definition, committed, previous.get(),
                                               basis.not_before, leases_.For(campaign));
  if (!campaign.budgets().empty())
    leases_.SetForecasts(campaign, ForecastSpend(*basis.definition, committed, committed.as_of));
  shards_.Publish(next);
  const Lock lock(mutex_);
  snapshot_ = std::move(next);
  n_at_plan_ = committed.running_decisions;
  planned_version_ = basis.version;
  planned_requests_ = basis.requests;
}

}  // namespace banditd
