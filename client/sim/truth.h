// What a simulated world knows, and a report can only estimate.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/sim/world.h"

namespace banditd {

// The true values of a report's figures at the end of a run. Only `best_arm` counts bids.
struct Truth {
  // Each active arm's present mean reward within the window, at the run's average base rate. It is
  // over the requests that the arm shares with another, or over its own if it shares none. An arm
  // that is never eligible is left out.
  std::map<std::string, double> mean_rewards;
  // The only active arm that no other beats in bid times reward, on the requests where both are
  // eligible. Unset if there is not exactly one, as when arms tie or the leaders never meet.
  std::optional<std::string> best_arm;
  // The sum over shown decisions of the chosen arm's expected reward less the mean of the eligible
  // arms'. It counts only the rewards that would have arrived by the end.
  double gain_over_equal_split = 0;
};

// Follows one run to find its Truth. Not thread-safe.
class TruthTracker {
 public:
  // The world must outlive this object. `reward` has its defaults filled in.
  TruthTracker(const World& world, v1::Reward reward) : world_(world), reward_(std::move(reward)) {}

  // Starts a step of `decisions`, made `remaining` before the end of the run.
  void StartStep(int64_t decisions, Millis remaining);
  void AddShown(const World::AdRequest& ad_request, int chosen);

  // Averages over sampled requests. Its time and memory grow with the square of the arms.
  Truth Finish() const;

 private:
  const World& world_;
  const v1::Reward reward_;
  // For each arm, the share of its ExpectedReward() in this step that arrives by the end.
  std::vector<double> arriving_;
  double gain_ = 0;
  double decisions_ = 0;
  double base_rate_sum_ = 0;
};

}  // namespace banditd
