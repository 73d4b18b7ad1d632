#include "server/policy/models/rate_covariance.h"

#include <algorithm>

namespace banditd {

double RateCovariance::Contrast(int a, int b) const {
  if (!InCore(a) || !InCore(b)) return 1 / precisions[a] + 1 / precisions[b];
  return core(rows[a], rows[a]) + core(rows[b], rows[b]) - 2 * core(rows[a], rows[b]);
}

double RateCovariance::Variance(const SumMap<int, double>& weights) const {
  Eigen::VectorXd in_core = Eigen::VectorXd::Zero(core.rows());
  double variance = 0;
  for (const auto& [s, weight] : weights) {
    if (!InCore(s)) {
      variance += weight * weight / precisions[s];
    } else {
      in_core[rows[s]] = weight;
    }
  }
  return variance + in_core.dot(core * in_core);
}

// The project's own heuristic gives the reference arm the part that all the contrasts share, and
// each other arm the rest of its own. No variance falls below its floor.
[[gnu::flatten]] void RateCovariance::Decorrelate(std::span<const int> arms,
                                                  std::span<double> variances) const {
  const int reference = std::ranges::min(arms, {}, [&](int arm) { return floors[arm]; });
  double shared = 1 / precisions[reference];
  for (size_t i = 0; i < arms.size(); ++i) {
    if (arms[i] == reference) continue;
    variances[i] = Contrast(arms[i], reference);
    shared = std::min(shared, variances[i] - floors[arms[i]]);
  }
  shared = std::max(shared, floors[reference]);
  for (size_t i = 0; i < arms.size(); ++i)
    variances[i] = arms[i] == reference ? shared : std::max(floors[arms[i]], variances[i] - shared);
}

}  // namespace banditd
