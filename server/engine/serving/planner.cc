#include "server/engine/serving/planner.h"

#include <algorithm>

#include "server/base/condition.h"

namespace banditd {
namespace {

// Each lane's background thread keeps to DutyCycle's share of the time, and so do the replans after
// rewards. They pause only after working for this long, since a pause after each quick plan would
// cost more than the plan.
constexpr auto kMaxBurst = std::chrono::milliseconds(5);

// The lanes' intervals, in ticks. Looking for stale plans visits every experiment that is awake.
constexpr std::array<int, kPlanSizes> kIntervalTicks{1, 2, 10};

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
    : registry_(registry), reward_replans_(kMaxBurst) {
  for (size_t size = 0; size < kPlanSizes; ++size) {
    lanes_[size].background = std::jthread([=, this](const std::stop_token& stop) {
      Loop(stop, static_cast<PlanSize>(size), interval * kIntervalTicks[size]);
    });
  }
}

void Planner::Post(PlanSize size, std::function<void()> job) {
  lanes_[static_cast<size_t>(size)].jobs.Post(std::move(job));
}

void Planner::Drain() {
  for (Lane& lane : lanes_) lane.jobs.Drain();
}

void Planner::AfterEdit(const ExperimentPtr& experiment) {
  Post(experiment->replanner().plan_size(),
       [experiment] { experiment->replanner().ReplanIfOutdated(); });
}

void Planner::AfterRewards(std::vector<ExperimentPtr> experiments) {
  if (Steady::now() < reward_replans_.next_start()) return;
  std::erase_if(experiments, [](const ExperimentPtr& experiment) {
    return experiment->replanner().plan_size() != PlanSize::kSmall ||
           !experiment->replanner().IsDue();
  });
  if (experiments.empty()) return;
  Post(PlanSize::kSmall, [this, experiments = std::move(experiments)] {
    for (const ExperimentPtr& experiment : experiments) {
      const auto start = Steady::now();
      if (start < reward_replans_.next_start()) return;
      experiment->replanner().ReplanIfDue();
      reward_replans_.Charge(start, Steady::now());
    }
  });
}

void Planner::PutIdleToSleep(Millis idle_since) {
  for (ExperimentPtr& idle : registry_.FindIdle(idle_since)) {
    const PlanSize size = idle->replanner().plan_size();
    Post(size,
         [this, idle = std::move(idle), idle_since] { registry_.PutToSleep(idle, idle_since); });
  }
}

void Planner::Loop(const std::stop_token& stop, PlanSize size, std::chrono::milliseconds interval) {
  const auto is_stale = [&](const Experiment& experiment) {
    return experiment.replanner().plan_size() == size && experiment.replanner().IsStale();
  };
  Steady::duration worked{};
  while (SleepUnlessStopped(
      stop, std::max<Steady::duration>(interval, (DutyCycle::kParts - 1) * worked))) {
    // The pointers are weak because a round may be long, and must not keep idle experiments awake.
    std::vector<std::weak_ptr<Experiment>> stale;
    std::ranges::copy(registry_.Awake(is_stale), std::back_inserter(stale));
    auto start = Steady::now();
    worked = {};
    for (const std::weak_ptr<Experiment>& next : stale) {
      if (worked > kMaxBurst) {
        if (!SleepUnlessStopped(stop, (DutyCycle::kParts - 1) * worked)) return;
        start = Steady::now();
      }
      if (const ExperimentPtr experiment = next.lock()) experiment->replanner().Replan();
      worked = Steady::now() - start;
    }
  }
}

}  // namespace banditd
