#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "server/base/prefetch.h"
#include "server/engine/serving/live_statistics.h"
#include "server/engine/serving/progress_counter.h"
#include "server/engine/serving/replanner.h"
#include "server/engine/serving/shards.h"

namespace banditd {

// One experiment in memory, which holds its parts together. The server and the simulator both drive
// it. Decisions are made by Decide(), in decide.h.
//
// Thread-safe, but only the commit thread may redefine or restore it. Only EnsurePlan(),
// PlanTransition() and the replanner make plans.
class Experiment {
 public:
  // The experiment at one moment, with this server's uncommitted decisions.
  struct View {
    DefinitionPtr definition;
    Statistics statistics;
    Millis time = 0;
  };

  Experiment(DefinitionPtr definition, Statistics statistics, int shards);

  uint64_t uid() const { return uid_; }
  // The committed definition.
  DefinitionPtr definition() const { return replanner_.definition(); }

  Shards& shards() { return shards_; }
  ProgressCounter& progress() { return progress_; }
  const ProgressCounter& progress() const { return progress_; }
  LiveStatistics& statistics() { return statistics_; }
  const LiveStatistics& statistics() const { return statistics_; }
  Replanner& replanner() { return replanner_; }
  const Replanner& replanner() const { return replanner_; }

  Leases& leases() { return leases_; }
  const Leases& leases() const { return leases_; }

  // Whether its definition has budgets. It takes no lock.
  bool has_budgets() const { return has_budgets_.load(std::memory_order_relaxed); }
  // Renews its leases as Leases::Renew() does. It returns the grants, and leaves the returns with
  // the uncommitted counts.
  DeliverySums RenewLeases(Millis now, double held_share = Leases::kHeldShare);

  // Makes the first plan, if there is none yet.
  void EnsurePlan() {
    if (!shards_.has_snapshot()) replanner_.ReplanIfOutdated();
  }

  // Starts to load what a decision reads of this object, and the count of references that
  // std::make_shared puts before it.
  void Prefetch() const {
    constexpr size_t kCountBytes = 16;
    PrefetchBytes(reinterpret_cast<const char*>(this) - kCountBytes,
                  kCountBytes + sizeof uid_ * 2 + sizeof shards_);
    PrefetchBytes(&progress_, sizeof progress_);
  }

  View Observe(Millis now);

  void Redefine(const DefinitionPtr& definition);
  // Replaces the definition and, as LiveStatistics::Restore() does, the statistics.
  void Restore(const DefinitionPtr& definition, Statistics statistics, bool forget_collected);

  // Whether NextDefinition() can return anything under the present definition. It takes no lock.
  bool CanTransition() const { return can_transition_.load(std::memory_order_relaxed); }
  // The definition that the experiment's own rules call for and that is not committed yet, or null.
  // One that rests on a plan waits until that has been made.
  DefinitionPtr NextDefinition(Millis now);

  // Makes any plan for which NextDefinition() would wait.
  void PlanTransition(Millis now);
  // The next definition if there is one, and otherwise the committed one.
  DefinitionPtr EffectiveDefinition(Millis now);

 private:
  void Redefine(const DefinitionPtr& definition, const Statistics& committed);

  // What a decision or a scan of all experiments reads comes first, to share few cache lines.
  const uint64_t uid_;
  std::atomic<bool> can_transition_;
  std::atomic<bool> has_budgets_;
  Shards shards_;
  ProgressCounter progress_;
  LiveStatistics statistics_;
  Leases leases_;
  Replanner replanner_;
};

using ExperimentPtr = std::shared_ptr<Experiment>;

}  // namespace banditd
