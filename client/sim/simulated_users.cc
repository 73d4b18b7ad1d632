#include "client/sim/simulated_users.h"

#include <algorithm>
#include <cmath>

#include "server/engine/definition/definition.h"

namespace banditd {

SimulatedUsers::SimulatedUsers(World& world, const v1::Experiment& experiment)
    : world_(world),
      reward_(experiment.reward()),
      windows_{{"", ToMillis(reward_.window())}},
      sticky_(experiment.sticky()) {
  for (const v1::Metric& metric : experiment.metrics())
    windows_[metric.name()] = ToMillis(metric.window());
}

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
  world_.RememberVisitor(ad_request, response.visitor());
  if (response.reason() == v1::ChooseArmResponse::NO_ELIGIBLE_ARM && response.slots().empty())
    ++unfilled_requests_;
  if (response.slots().empty())
    return ServeSlot(ad_request, response, 0, {ad_request.best, ad_request.equal_split});
  const auto values = world_.ValueSlots(ad_request, ad_request.eligible);
  for (int slot = 0; slot < response.slots_size(); ++slot)
    ServeSlot(ad_request, response.slots(slot), slot, values[slot]);
}

void SimulatedUsers::ServeSlot(const World::AdRequest& ad_request,
                               const v1::ChooseArmResponse& response, int slot,
                               World::SlotValue value) {
  if (response.decision_id().empty() ||
      (sticky_ && !sticky_ids_.insert(response.decision_id()).second))
    return;
  ++decisions_;
  // An arm that an operator adds during the run is unknown here, and earns nothing.
  const int arm = world_.Find(response.arm());
  if (arm == kNoArm) return;
  if (!reward_.confirm_impressions()) ++tallies_[""][arm].selections;
  const World::UserResponse user_response = world_.DrawResponse(ad_request, arm, slot);
  if (!user_response.shown) return;

  if (reward_.confirm_impressions())
    scheduled_.push({world_.elapsed(), {Feedback::kImpression, response.decision_id(), arm}});
  if (user_response.reward)
    Schedule(response.decision_id(), arm, {user_response.reward, user_response.delay});
  for (const World::Event& event : user_response.further)
    Schedule(response.decision_id(), arm, event);
  if (!user_response.reward && reward_.kind() == v1::Reward::SCORE) return;
  ++observations_;
  reward_sum_ += ad_request.bid(arm) * user_response.earned();
  equal_split_sum_ += value.equal_split;
  best_arm_sum_ += value.best;
}

// An event that would be too late is not sent, nor is a metric that the experiment lacks.
void SimulatedUsers::Schedule(const std::string& decision_id, int arm, const World::Event& event) {
  const auto window = windows_.find(std::string(event.metric));
  if (window == windows_.end() ||
      event.delay > window->second + (event.value ? 0 : ToMillis(reward_.retract_for())))
    return;
  scheduled_.push({world_.elapsed() + event.delay,
                   {event.value ? Feedback::kReward : Feedback::kRetraction, decision_id, arm,
                    event.value, window->first, std::string(event.event_id)}});
}

std::array<std::vector<Feedback>, Feedback::kKinds> SimulatedUsers::TakeDue(bool all) {
  std::array<std::vector<Feedback>, Feedback::kKinds> due;
  for (; !scheduled_.empty() && (all || scheduled_.top().due <= world_.elapsed());
       scheduled_.pop()) {
    const Feedback& feedback = scheduled_.top().feedback;
    due[feedback.kind].push_back(feedback);
  }
  return due;
}

void SimulatedUsers::Acknowledge(const Feedback& feedback) {
  Sums& sums = tallies_[feedback.metric][feedback.arm];
  if (feedback.kind == Feedback::kImpression) ++sums.selections;
  if (feedback.reward) sums += {.rewards = 1, .sum = *feedback.reward};
  // Only a bot's click is ever retracted.
  if (feedback.kind == Feedback::kRetraction) sums += {.rewards = -1, .sum = -1};
}

bool SimulatedUsers::Matches(const v1::Report& before, const v1::Report& after) const {
  std::map<std::string, ArmSums> surplus = tallies_;
  // The server adds the rewards in another order, so the sums may differ by rounding.
  double tolerance = 1e-9;
  for (const auto& [report, sign] : {std::pair(&before, 1), std::pair(&after, -1)}) {
    for (const v1::ArmReport& arm : report->arms()) {
      const int index = world_.Find(arm.name());
      if (index == kNoArm) continue;
      const auto add = [&, sign = sign](const std::string& metric, const auto& figures) {
        surplus[metric][index] +=
            {.rewards = sign * figures.rewards(), .sum = sign * figures.reward_sum()};
        tolerance = std::max(tolerance, 1e-9 * std::abs(figures.reward_sum()));
      };
      surplus[""][index].selections += sign * arm.selections();
      add("", arm);
      for (const v1::MetricReport& metric : arm.metrics()) add(metric.name(), metric);
    }
  }
  for (const auto& [metric, arms] : surplus) {
    for (const auto& [arm, sums] : arms) {
      if (sums.selections != 0 || sums.rewards != 0 || std::abs(sums.sum) > tolerance) return false;
    }
  }
  return after.decisions() - before.decisions() == decisions_;
}

void SimulatedUsers::Summarize(sim::LoadResult& result) const {
  result.set_decisions(decisions_);
  result.set_unfilled_requests(unfilled_requests_);
  if (const auto tally = tallies_.find(""); tally != tallies_.end())
    result.set_rewards(tally->second.Total().rewards);
  const double observations = std::max(observations_, 1.0);
  result.set_mean_reward(reward_sum_ / observations);
  result.set_equal_split_mean_reward(equal_split_sum_ / observations);
  result.set_best_arm_mean_reward(best_arm_sum_ / observations);
}

}  // namespace banditd
