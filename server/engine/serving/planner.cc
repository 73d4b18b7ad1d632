#include "server/engine/serving/planner.h"

#include <algorithm>

#include "server/base/condition.h"

namespace banditd {
namespace {

// The planner thread works for a tenth of the time at most, and so do optional inline replans.
// Together they make the fifth of a core that docs/production.md promises.
constexpr int kTimeShareDivisor = 10;
// They pause only after working for this long, since a pause after each quick plan would cost more
// than the plan.
constexpr auto kMaxBurst = std::chrono::milliseconds(5);

bool IsStale(const Experiment& experiment) { return experiment.replanner().IsStale(); }

// Returns false, at once, if the thread is asked to stop.
bool SleepUnlessStopped(const std::stop_token& stop, std::chrono::steady_clock::duration duration) {
  const auto deadline = std::chrono::steady_clock::now() + duration;
  Mutex mutex;
  Condition stopped;
  const std::stop_callback wake(stop, [&] {
    const Lock lock(mutex);
    stopped.Notify();
  });
  Lock lock(mutex);
  while (!stop.stop_requested() && stopped.WaitUntil(lock, deadline)) {
  }
  return !stop.stop_requested();
}

}  // namespace

Planner::Planner(Registry& registry, std::chrono::milliseconds interval)
    : registry_(registry),
      thread_([this, interval](const std::stop_token& stop) { Loop(stop, interval); }) {}

void Planner::AfterRewards(Experiment& experiment) {
  const DefinitionPtr definition = experiment.definition();
  if (definition->replans_on_each_reward()) return experiment.replanner().ReplanIfDue();
  const auto start = Steady::now();
  if (definition->plans_slowly() || start < next_inline_replan_) return;
  experiment.replanner().ReplanIfDue();
  next_inline_replan_ = std::max(next_inline_replan_, start - kTimeShareDivisor * kMaxBurst) +
                        kTimeShareDivisor * (Steady::now() - start);
}

void Planner::Loop(const std::stop_token& stop, std::chrono::milliseconds interval) {
  Steady::duration worked{};
  while (SleepUnlessStopped(
      stop, std::max<Steady::duration>(interval, (kTimeShareDivisor - 1) * worked))) {
    // The pointers are weak because a round may be long, and must not keep idle experiments awake.
    std::vector<std::weak_ptr<Experiment>> stale;
    std::ranges::copy(registry_.Awake(IsStale), std::back_inserter(stale));
    auto start = Steady::now();
    worked = {};
    for (const std::weak_ptr<Experiment>& next : stale) {
      if (worked > kMaxBurst) {
        if (!SleepUnlessStopped(stop, (kTimeShareDivisor - 1) * worked)) return;
        start = Steady::now();
      }
      if (const ExperimentPtr experiment = next.lock()) experiment->replanner().Replan();
      worked = Steady::now() - start;
    }
  }
}

}  // namespace banditd
