#pragma once

#include <array>
#include <map>
#include <queue>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "client/sim/world.h"
#include "server/policy/statistics/sums.h"

namespace banditd {

// An impression, a reward or a retraction to be sent.
struct Feedback {
  enum Kind { kImpression, kReward, kRetraction, kKinds };

  Kind kind;
  std::string decision_id;
  int arm = kNoArm;
  // Only a reward has one.
  std::optional<double> reward;
  std::string metric;
  std::string event_id;
};

// Plays a world's users against a real server. They react to its decisions, and keep a tally of
// what it should have counted. Simulated time follows the run's progress. Not thread-safe.
class SimulatedUsers {
 public:
  // `experiment` is the one on the server.
  SimulatedUsers(World& world, const v1::Experiment& experiment);

  // Returns `count` requests, or a single one if all requests are the same.
  std::vector<World::AdRequest> DrawRequests(double progress, int count);

  // Shows the chosen arm to a user, and schedules any impression and reward that follow.
  void Serve(const World::AdRequest& ad_request, const v1::ChooseArmResponse& response);

  // Returns the feedback that is due, by its kind. With `all`, it returns everything that is left.
  std::array<std::vector<Feedback>, Feedback::kKinds> TakeDue(bool all);

  // Adds feedback that the server has counted to the tally.
  void Acknowledge(const Feedback& feedback);

  // Returns whether each arm's totals grew between the two reports by exactly the tally.
  bool Matches(const v1::Report& before, const v1::Report& after) const;

  // Fills in the counts and the three mean rewards, each of which is its sum / observations_.
  void Summarize(sim::LoadResult& result) const;

 private:
  struct ScheduledFeedback {
    Millis due;
    Feedback feedback;
    bool operator<(const ScheduledFeedback& other) const { return due > other.due; }
  };

  void ServeSlot(const World::AdRequest& ad_request, const v1::ChooseArmResponse& response,
                 int slot, World::SlotValue value);
  void Schedule(const std::string& decision_id, int arm, const World::Event& event);

  World& world_;
  const v1::Reward reward_;
  std::priority_queue<ScheduledFeedback> scheduled_;
  // The key of both is a metric's name, which is empty for the reward.
  std::map<std::string, Millis> windows_;
  std::map<std::string, ArmSums> tallies_;
  const bool sticky_;
  // A sticky experiment gives an id again, and the user responds to it once.
  absl::flat_hash_set<std::string> sticky_ids_;
  int64_t decisions_ = 0;
  int64_t unfilled_requests_ = 0;
  // An observation is a decision that was shown and, if rewards are scores, was given one. The sums
  // are over the observations.
  double observations_ = 0;
  double reward_sum_ = 0;
  double equal_split_sum_ = 0;
  double best_arm_sum_ = 0;
};

}  // namespace banditd
