#include "server/policy/statistics/trial.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace banditd {
namespace {

// Erases one reward of the same value, time and arm. Returns whether there was one.
bool EraseLike(const LargeReward& unwanted, std::vector<LargeReward>& rewards) {
  const auto found = std::ranges::find_if(rewards, [&](const LargeReward& reward) {
    return reward.value == unwanted.value && reward.time == unwanted.time &&
           reward.arm == unwanted.arm;
  });
  if (found == rewards.end()) return false;
  rewards.erase(found);
  return true;
}

}  // namespace

void LargestRewards::Add(const Trial& trial, double value) {
  // Ties go by time and arm, so that the order of arrival does not matter.
  const auto rank = [](double amount, Millis time, int arm) {
    return std::tuple(-std::abs(amount), time, arm, amount);
  };
  const auto position = std::ranges::find_if(rewards, [&](const LargeReward& reward) {
    return rank(value, trial.time, trial.arm) < rank(reward.value, reward.time, reward.arm);
  });
  if (position == rewards.end() && rewards.size() == kCount) return;
  rewards.insert(position, {value,
                            trial.time,
                            trial.arm,
                            {trial.context.begin(), trial.context.end()},
                            {trial.rivals.begin(), trial.rivals.end()},
                            {trial.peers.begin(), trial.peers.end()}});
  if (rewards.size() > kCount) rewards.pop_back();
}

void LargestRewards::Remove(const Trial& trial, double value) {
  const LargeReward reward{value, trial.time, trial.arm};
  if (!EraseLike(reward, rewards)) removed.push_back(reward);
}

LargestRewards& LargestRewards::operator+=(const LargestRewards& other) {
  for (const LargeReward& reward : other.removed) EraseLike(reward, rewards);
  for (const LargeReward& reward : other.rewards) Add(reward.trial(), reward.value);
  return *this;
}

}  // namespace banditd
