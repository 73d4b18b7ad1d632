#include "server/policy/plan.h"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "absl/container/fixed_array.h"
#include "server/policy/statistics/invariants.h"

namespace banditd {

namespace {

// Sampling adds at most 1 / kMaxRivals to the variance of a comparison, and each rival adds four
// bytes to an id. The size is a judgement.
constexpr size_t kMaxRivals = 8;

}  // namespace

bool Query::IsValid() const {
  return !arms.empty() && arms.front() >= 0 && IsStrictlyAscending(arms) &&
         (bids.empty() || bids.size() == arms.size()) &&
         (means.empty() || means.size() == arms.size()) && IsStrictlyAscending(context) &&
         (offsets.empty() || offsets.size() == bids.size()) && (!plain || bids.empty());
}

void Plan::FillValues(const Query& query, std::span<double> values) const {
  for (size_t i = 0; i < values.size(); ++i) values[i] = Value(query, i);
}

int Plan::Leader(const Query& query) const {
  assert(query.IsValid());
  absl::FixedArray<double, 512> values(query.arms.size());
  FillValues(query, values);
  return query.arms[std::ranges::max_element(values) - values.begin()];
}

size_t DrawIndex(std::span<const double> weights, double total, Random& random) {
  assert(total > 0 && SumsTo(weights, total));
  double remaining = Uniform(random) * total;
  size_t drawn = 0;
  // Rounding may leave a remainder, which goes to the last index with any weight.
  for (size_t i = 0; i < weights.size() && remaining >= 0; ++i) {
    if (weights[i] > 0) drawn = i;
    remaining -= weights[i];
  }
  return drawn;
}

void SampleRivals(std::span<const int> arms, std::span<const double> weights, double total,
                  size_t drawn, Random& random, ArmShares& rivals) {
  const double step = (total - weights[drawn]) / kMaxRivals;
  if (step <= 0) return;
  const bool exact = arms.size() <= kMaxRivals + 1;
  double distance = exact ? 0 : Uniform(random) * step;
  for (size_t i = 0; i < arms.size() && rivals.size() < kMaxRivals; ++i) {
    if (i == drawn) continue;
    distance -= weights[i];
    if (distance >= 0) continue;
    const double weight = exact ? weights[i] : step * std::ceil(-distance / step);
    distance += weight;
    rivals.push_back(ArmShare::Of(arms[i], weight / total));
  }
}

void SamplePeers(std::span<const int> arms, int drawn, Random& random, ArmShares& peers) {
  const double share = 1 / static_cast<double>(arms.size());
  peers.push_back(ArmShare::Of(drawn, share));
  const size_t others = arms.size() - 1;
  const size_t count = std::min(others, kMaxOtherPeers);
  const size_t start = count < others ? UniformIndex(random, others) : 0;
  for (size_t k = 0; k < count; ++k) {
    const size_t i = (start + k * others / count) % others;
    peers.push_back(ArmShare::Of(arms[i] < drawn ? arms[i] : arms[i + 1],
                                 (1 - share) / static_cast<double>(count)));
  }
}

}  // namespace banditd
