#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "server/base/time.h"
#include "server/policy/statistics/pairs.h"
#include "server/policy/statistics/regression_sums.h"

namespace banditd {

// A decision made while running, as far as learning needs to know it.
struct Trial {
  Millis time = 0;
  int arm = kNoArm;
  // This is empty unless the experiment has features.
  Context context;
  // The rest are empty unless the decision was targeted. Each is a sample whose shares are
  // unbiased: `rivals` for the other arms' probabilities, and `peers` for the probabilities under
  // an equal split. The served arm is the first peer.
  std::span<const ArmShare> rivals;
  std::span<const ArmShare> peers;

  bool targeted() const { return !peers.empty(); }
  // With features, each rival's share is multiplied by how well the context suits it, and the
  // served arm comes last among the rivals with that factor alone.
  bool HasSuitability() const { return !rivals.empty() && rivals.back().arm == arm; }
  double Suitability() const { return HasSuitability() ? rivals.back().share() : 1; }
  std::span<const ArmShare> Others() const {
    return rivals.first(rivals.size() - (HasSuitability() ? 1 : 0));
  }
  // Returns the number of eligible arms that a peer stands for, or 0 if there was no choice.
  double SharedWeight(ArmShare peer) const {
    return peers.size() > 1 ? peer.share() / peers.front().share() : 0;
  }
};

// A reward with its trial, from which it can be taken back out of every sum.
struct LargeReward {
  double value = 0;
  Millis time = 0;
  int arm = kNoArm;
  std::vector<uint16_t> context;
  ArmShares rivals;
  ArmShares peers;

  Trial trial() const { return {time, arm, context, rivals, peers}; }
  bool operator==(const LargeReward&) const = default;
};

// The few rewards of the greatest magnitude, with the greatest first.
struct LargestRewards {
  // More large rewards than this are taken as the nature of the traffic. It is a judgement.
  static constexpr size_t kCount = 3;

  std::vector<LargeReward> rewards;
  // In a delta, the rewards to take out of the list that it is added to. No smaller one moves up in
  // their place, since it has been forgotten.
  std::vector<LargeReward> removed;

  void Add(const Trial& trial, double value);
  void Remove(const Trial& trial, double value);
  LargestRewards& operator+=(const LargestRewards& other);
  bool operator==(const LargestRewards&) const = default;
};

}  // namespace banditd
