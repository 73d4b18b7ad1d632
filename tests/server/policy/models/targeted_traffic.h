// Synthetic targeted requests, counted as the engine counts them.
#pragma once

#include <cmath>
#include <cstdint>
#include <random>
#include <utility>
#include <vector>

#include "server/policy/models/observations.h"

namespace banditd {

class TargetedTraffic {
 public:
  // Requests of one kind. An arm's rate on them is its own rate times `base`.
  struct Placement {
    std::vector<int> arms;
    std::vector<double> probabilities;
    double base;
    double requests = 50'000;
  };

  TargetedTraffic(std::vector<double> rates, uint64_t seed)
      : rates_(std::move(rates)), random_(seed) {
    experiment_.mutable_reward()->set_kind(v1::Reward::CLICK);
  }

  // Gives each arm exactly its share of the requests, and Poisson clicks.
  void Serve(const Placement& placement) {
    for (size_t i = 0; i < placement.arms.size(); ++i) {
      const int arm = placement.arms[i];
      ArmShares rivals;
      ArmShares peers;
      SampleRivals(placement.arms, placement.probabilities, 1, i, random_, rivals);
      SamplePeers(placement.arms, arm, random_, peers);
      const Trial trial{.arm = arm, .rivals = rivals, .peers = peers};
      const double selections = placement.requests * placement.probabilities[i];
      const int clicks =
          std::poisson_distribution(selections * placement.base * rates_[arm])(random_);
      const auto sum = static_cast<double>(clicks);
      statistics.Learn(trial, {std::llround(selections), clicks, sum, sum});
      // This marks the statistics as targeted. Observations do not read its count.
      statistics.Expose(trial, /*confirmed=*/false);
    }
  }

  Observations ToObservations() const {
    const PolicyInput input{experiment_, statistics, {}, static_cast<int>(rates_.size()), 0};
    return Observations::From(input, DelayModel(input));
  }

  Statistics statistics;

 private:
  std::vector<double> rates_;
  Random random_;
  v1::Experiment experiment_;
};

}  // namespace banditd
