#include "client/sim/simulated_users.h"

#include <algorithm>
#include <cmath>

#include "server/engine/definition/definition.h"

namespace banditd {

std::vector<World::AdRequest> SimulatedUsers::DrawRequests(double progress, int count) {
  world_.Advance(progress);
  std::vector<World::AdRequest> ad_requests(world_.varies() ? count : 1);
  for (World::AdRequest& ad_request : ad_requests) {
    world_.DrawRequest(ad_request);
    // The server is not told of a pause, so the request leaves the paused arms out.
    if (ad_request.request.has_eligible() || std::ssize(ad_request.eligible) == world_.arm_count())
      continue;
    v1::Eligible& eligible = *ad_request.request.mutable_eligible();
    for (const int arm : ad_request.eligible) eligible.add_arms(world_.name(arm));
  }
  return ad_requests;
}

void SimulatedUsers::Serve(const World::AdRequest& ad_request,
                           const v1::ChooseArmResponse& response) {
  if (response.decision_id().empty()) return;
  ++decisions_;
  // An arm that an operator adds during the run is unknown here, and earns nothing.
  const int arm = world_.Find(response.arm());
  if (arm == kNoArm) return;
  if (!reward_.confirm_impressions()) ++tally_[arm].selections;
  const World::UserResponse user_response = world_.DrawResponse(ad_request, arm);
  if (!user_response.shown) return;

  if (reward_.confirm_impressions())
    scheduled_.push({world_.elapsed(), {response.decision_id(), arm}});
  if (user_response.reward &&
      (user_response.delay == 0 || user_response.delay <= ToMillis(reward_.window()))) {
    scheduled_.push({world_.elapsed() + user_response.delay,
                     {response.decision_id(), arm, user_response.reward}});
  }
  if (!user_response.reward && reward_.kind() == v1::Reward::SCORE) return;
  ++observations_;
  reward_sum_ += ad_request.bid(arm) * user_response.reward.value_or(0);
  equal_split_sum_ += ad_request.equal_split;
  best_arm_sum_ += ad_request.best;
}

void SimulatedUsers::TakeDue(bool all, std::vector<Feedback>& impressions,
                             std::vector<Feedback>& rewards) {
  for (; !scheduled_.empty() && (all || scheduled_.top().due <= world_.elapsed());
       scheduled_.pop()) {
    const Feedback& feedback = scheduled_.top().feedback;
    (feedback.reward ? rewards : impressions).push_back(feedback);
  }
}

void SimulatedUsers::Acknowledge(const Feedback& feedback) {
  tally_[feedback.arm] +=
      feedback.reward ? Sums{.rewards = 1, .sum = *feedback.reward} : Sums{.selections = 1};
}

bool SimulatedUsers::Matches(const v1::Report& before, const v1::Report& after) const {
  std::vector<Sums> expected = tally_;
  for (const v1::ArmReport& arm : before.arms()) {
    const int index = world_.Find(arm.name());
    if (index != kNoArm) expected[index] += {arm.selections(), arm.rewards(), arm.reward_sum()};
  }
  return after.decisions() - before.decisions() == decisions_ &&
         std::ranges::all_of(after.arms(), [&](const v1::ArmReport& arm) {
           const int index = world_.Find(arm.name());
           if (index == kNoArm) return true;
           // The server adds the rewards in another order, so the sums may differ by rounding.
           const Sums& sums = expected[index];
           return arm.selections() == sums.selections && arm.rewards() == sums.rewards &&
                  std::abs(arm.reward_sum() - sums.sum) <= 1e-9 * (1 + std::abs(sums.sum));
         });
}

void SimulatedUsers::Summarize(sim::LoadResult& result) const {
  result.set_decisions(decisions_);
  for (const Sums& sums : tally_) result.set_rewards(result.rewards() + sums.rewards);
  const double observations = std::max(observations_, 1.0);
  result.set_mean_reward(reward_sum_ / observations);
  result.set_equal_split_mean_reward(equal_split_sum_ / observations);
  result.set_best_arm_mean_reward(best_arm_sum_ / observations);
}

}  // namespace banditd
