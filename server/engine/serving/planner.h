#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <thread>
#include <vector>

#include "server/base/duty_cycle.h"
#include "server/base/work_queue.h"
#include "server/engine/serving/registry.h"

namespace banditd {

// The threads that make plans, so that the commit thread makes none. Each PlanSize has a lane of
// its own, so a plan never waits for one that is far slower. Thread-safe.
class Planner {
 public:
  // It looks for stale plans once in each `interval`, and less often for the larger sizes.
  Planner(Registry& registry, std::chrono::milliseconds interval);

  // Does a job that is about as slow as a plan of this size, after those that were posted earlier.
  void Post(PlanSize size, std::function<void()> job);
  // Waits for all the jobs.
  void Drain();

  // Replans soon, for a new definition.
  void AfterEdit(const ExperimentPtr& experiment);
  // Replans soon if that is due and cheap, for experiments that have just been rewarded.
  void AfterRewards(std::vector<ExperimentPtr> experiments);
  // Serialises some of the experiments that have had no traffic since `idle_since`.
  void PutIdleToSleep(Millis idle_since);

 private:
  using Steady = std::chrono::steady_clock;

  struct Lane {
    WorkQueue jobs;
    // It keeps the plans up with their statistics, in a bounded share of one core.
    std::jthread background;
  };

  void Loop(const std::stop_token& stop, PlanSize size, std::chrono::milliseconds interval);

  Registry& registry_;
  DutyCycle reward_replans_;
  std::array<Lane, kPlanSizes> lanes_;
};

}  // namespace banditd
