#include "server/engine/planner.h"

#include <algorithm>

namespace banditd {
namespace {

// Each of the two ways to a plan may take one part in this many of the time.
constexpr int kParts = 10;
// They make up for it only once they have worked this long.
constexpr auto kLongestStint = std::chrono::milliseconds(5);

}  // namespace

Planner::Planner(Registry& registry, std::chrono::milliseconds interval)
    : registry_(registry), thread_([this, interval] { Loop(interval); }) {}

Planner::~Planner() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Planner::AfterRewards(Experiment& experiment) {
  const DefinitionPtr definition = experiment.definition();
  if (definition->heeds_each_reward()) return experiment.ReplanIfDue();
  const auto start = Steady::now();
  if (definition->plans_slowly() || start < rested_) return;
  experiment.ReplanIfDue();
  rested_ = std::max(rested_, start - kParts * kLongestStint) + kParts * (Steady::now() - start);
}

bool Planner::Rest(Steady::duration duration) {
  const auto end = Steady::now() + duration;
  Lock lock(mutex_);
  while (!stopping_ && wake_.wait_until(lock, end) != std::cv_status::timeout) {
  }
  return !stopping_;
}

void Planner::Loop(std::chrono::milliseconds interval) {
  for (Steady::duration worked{};
       Rest(std::max<Steady::duration>(interval, (kParts - 1) * worked));) {
    // A round may be long, and must not keep experiments from sleeping.
    std::vector<std::weak_ptr<Experiment>> stale;
    std::ranges::copy(registry_.Awake(&Experiment::IsStale), std::back_inserter(stale));
    auto start = Steady::now();
    worked = {};
    for (const std::weak_ptr<Experiment>& next : stale) {
      if (worked > kLongestStint) {
        if (!Rest((kParts - 1) * worked)) return;
        start = Steady::now();
      }
      if (const ExperimentPtr experiment = next.lock()) experiment->Replan();
      worked = Steady::now() - start;
    }
  }
}

}  // namespace banditd
