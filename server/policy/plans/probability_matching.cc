#include "server/policy/plans/probability_matching.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cassert>

#include "absl/container/fixed_array.h"
#include "absl/hash/hash.h"
#include "absl/types/span.h"
#include "server/policy/statistics/feature_space.h"
#include "server/policy/statistics/invariants.h"

namespace banditd {
namespace {

// Each thread has a direct-mapped cache of this many entries. The size is a judgement of hit rate
// against memory; it is about twice the 1,023 eligible sets that ten arms can have.
constexpr size_t kCacheSlots = 2048;
// Queries with more arms than this share fewer entries, which keeps a cache within some megabytes.
constexpr size_t kMaxArmsForAllSlots = 128;

// A later slot reuses an earlier one's distribution while its arms still hold this much of that,
// and so would be ranked much the same. It was chosen on tests/bench/budgets_bench.cc.
constexpr double kMinRemainingProbability = 0.5;

struct CacheEntry {
  uint64_t cache_id = 0;
  bool has_bids = false;
  std::vector<int> arms;
  std::vector<uint16_t> context;

  std::vector<double> probabilities;
  int leader = kNoArm;
};

uint64_t NextCacheId(const v1::Experiment& experiment) {
  double contexts = 1;
  for (const FeatureBlock& block : LayOutFeatures(experiment)) contexts *= block.size;
  static std::atomic<uint64_t> last_id = 0;
  return contexts <= kCacheSlots ? ++last_id : 0;
}

// Raises every probability to at least `min_share`, at the expense of those above it:
//   probability = min_share + free_share * max(0, probability - min_share) / excess
// where `excess` is the sum of those maxima. The rule is the project's own.
void ApplyMinShare(double min_share, std::span<double> probabilities) {
  double excess = 0;
  for (double& probability : probabilities) {
    excess += probability = std::max(0.0, probability - min_share);
  }
  const double free_share = 1 - min_share * static_cast<double>(probabilities.size());
  for (double& probability : probabilities) {
    probability = min_share + (excess > 0 ? free_share * probability / excess : 0);
  }
}

}  // namespace

ProbabilityMatchingPlan::ProbabilityMatchingPlan(const PolicyInput& input,
                                                 std::vector<double> means)
    : Plan(std::move(means)),
      min_share_(input.experiment.policy().thompson().min_share()),
      cache_id_(NextCacheId(input.experiment)) {}

Choice ProbabilityMatchingPlan::Draw(const Query& query, Random& random,
                                     const DrawRecord& record) const {
  absl::FixedArray<double, 512> probabilities(query.arms.size());
  const int leader = SlotProbabilities(query, probabilities);
  const size_t i = DrawIndex(probabilities, 1, random);
  if (query.IsTargeted()) SampleRivals(query.arms, probabilities, 1, i, random, record.rivals);
  return {query.arms[i], query.arms[i] == leader, probabilities[i]};
}

int ProbabilityMatchingPlan::ComputeProbabilities(const Query& query,
                                                  std::span<double> probabilities) const {
  std::ranges::fill(probabilities, 0);
  const int leader = Integrate(query, probabilities);
  if (min_share_ > 0) ApplyMinShare(min_share_, probabilities);
  assert(SumsTo(probabilities, 1));
  return leader;
}

int ProbabilityMatchingPlan::SlotProbabilities(const Query& query,
                                               std::span<double> probabilities) const {
  SlotDistribution* const earlier = query.earlier_slot;
  if (earlier == nullptr) return CachedProbabilities(query, probabilities);
  double remaining = 0;
  for (size_t i = 0, j = 0; j < earlier->arms.size() && i < query.arms.size(); ++j) {
    if (earlier->arms[j] == query.arms[i])
      remaining += probabilities[i++] = earlier->probabilities[j];
  }
  if (remaining >= kMinRemainingProbability) {
    for (double& probability : probabilities) probability /= remaining;
    return query.arms[std::ranges::max_element(probabilities) - probabilities.begin()];
  }
  const int leader = CachedProbabilities(query, probabilities);
  earlier->arms.assign(query.arms.begin(), query.arms.end());
  earlier->probabilities.assign(probabilities.begin(), probabilities.end());
  return leader;
}

int ProbabilityMatchingPlan::CachedProbabilities(const Query& query,
                                                 std::span<double> probabilities) const {
  assert(query.IsValid() && probabilities.size() == query.arms.size());
  const bool has_bids = !query.bids.empty();
  if (cache_id_ == 0 || (has_bids && !query.has_fixed_bids))
    return ComputeProbabilities(query, probabilities);
  thread_local std::vector<CacheEntry> cache(kCacheSlots);
  const size_t slots = kCacheSlots / std::bit_ceil(query.arms.size() / kMaxArmsForAllSlots + 1);
  const size_t hash =
      absl::HashOf(cache_id_, absl::MakeConstSpan(query.arms), absl::MakeConstSpan(query.context));
  CacheEntry& entry = cache[hash & (slots - 1)];
  if (entry.cache_id == cache_id_ && entry.has_bids == has_bids &&
      std::ranges::equal(entry.arms, query.arms) &&
      std::ranges::equal(entry.context, query.context)) {
    std::ranges::copy(entry.probabilities, probabilities.begin());
    return entry.leader;
  }
  entry.cache_id = cache_id_;
  entry.has_bids = has_bids;
  entry.arms.assign(query.arms.begin(), query.arms.end());
  entry.context.assign(query.context.begin(), query.context.end());
  entry.leader = ComputeProbabilities(query, probabilities);
  entry.probabilities.assign(probabilities.begin(), probabilities.end());
  return entry.leader;
}

}  // namespace banditd
