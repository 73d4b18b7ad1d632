#pragma once

#include <span>
#include <vector>

#include "server/policy/plan.h"

namespace banditd {

// The base of both kinds of Thompson sampling. Each arm is served with its posterior probability of
// being the best, subject to `min_share`. That probability takes an integral, so each thread caches
// its latest results for queries that are likely to repeat.
class ProbabilityMatchingPlan : public Plan {
 public:
  void FillProbabilities(const Query& query, std::span<double> probabilities) const override {
    SlotProbabilities(query, probabilities);
  }
  Choice Draw(const Query& query, Random& random, const DrawRecord& record) const override;

 protected:
  ProbabilityMatchingPlan(const PolicyInput& input, std::vector<double> means);

  // Adds each arm's probability of being the best to `probabilities`, and returns the leader.
  virtual int Integrate(const Query& query, std::span<double> probabilities) const = 0;

  // Sets the probabilities without using the cache, and returns the leader.
  int ComputeProbabilities(const Query& query, std::span<double> probabilities) const;

 private:
  // These also return the leader.
  int SlotProbabilities(const Query& query, std::span<double> probabilities) const;
  int CachedProbabilities(const Query& query, std::span<double> probabilities) const;

  const double min_share_;
  // This distinguishes the plan's cache entries from other plans'. It is 0, which turns the cache
  // off, if there are too many contexts for them to repeat.
  const uint64_t cache_id_;
};

}  // namespace banditd
