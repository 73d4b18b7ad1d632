#include "server/engine/report/segments.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "server/policy/models/assessment.h"
#include "server/policy/numeric/normal.h"
#include "server/policy/statistics/feature_space.h"

namespace banditd {
namespace {

// The posteriors of some arms in one context, and the probability that each is the best.
struct ArmComparison {
  ArmComparison(const ContextModel& model, Context context, std::span<const int> arms)
      : posteriors(arms.size()), best(arms.size()) {
    model.Predict(context, arms, posteriors);
    AddWinProbabilities(posteriors, 1, best);
    leader = std::ranges::max_element(posteriors, {}, &Normal::mean) - posteriors.begin();
  }

  // Returns the posterior of the leader's mean less another arm's.
  Normal LeadOver(size_t other) const {
    return {posteriors[leader].mean - posteriors[other].mean,
            std::hypot(posteriors[leader].deviation, posteriors[other].deviation)};
  }

  std::vector<Normal> posteriors;
  std::vector<double> best;
  size_t leader = 0;
};

// Each of two segments must favour its leader by this many standard errors, which is 90%.
constexpr double kMinLeadZ = 1.28;
// The chance of claiming a crossover between equal arms. It is divided among the pairs of segments
// (Bonferroni's correction).
constexpr double kCrossoverErrorRate = 0.025;

// The evidence of two segments is pooled as a test of the interaction, which is the sum of their
// leads.
std::optional<Crossover> FindCrossover(std::span<const ArmComparison> segments) {
  std::optional<Crossover> clearest;
  const auto count = static_cast<double>(segments.size());
  double least_error = kCrossoverErrorRate / std::max(count * (count - 1) / 2, 1.0);
  for (int i = 0; i < std::ssize(segments); ++i) {
    for (int j = i + 1; j < std::ssize(segments); ++j) {
      if (segments[i].leader == segments[j].leader) continue;
      const Normal here = segments[i].LeadOver(segments[j].leader);
      const Normal there = segments[j].LeadOver(segments[i].leader);
      if (here.mean < kMinLeadZ * here.deviation || there.mean < kMinLeadZ * there.deviation)
        continue;
      const double z = (here.mean + there.mean) / std::hypot(here.deviation, there.deviation);
      if (const double error = std::erfc(z / std::numbers::sqrt2) / 2; error < least_error) {
        least_error = error;
        clearest = {i, j};
      }
    }
  }
  return clearest;
}

}  // namespace

std::optional<Crossover> AddSegments(const Definition& definition, const PolicyInput& input,
                                     const ContextModel& model, v1::Report& report) {
  const ContextSums& sums = input.statistics.context;
  const ArmRegressions totals = sums.Total();

  std::vector<ArmComparison> comparisons;
  const FeatureSpace space(input.experiment, sums);
  for (int feature = 0; feature < input.experiment.features_size(); ++feature) {
    const FeatureBlock& block = space.blocks()[feature];
    for (int d = block.first; d < block.first + block.size; ++d) {
      double seen = 0;
      for (const auto& [arm, regression] : totals)
        seen += regression.pairs.Get(RegressionSums::Pair(0, d));
      if (seen == 0) continue;
      const auto dimension = static_cast<uint16_t>(d);
      const ArmComparison& comparison =
          comparisons.emplace_back(model, Context(&dimension, 1), input.active);
      const size_t leader = comparison.leader;
      v1::Segment& segment = *report.add_segments();
      segment.set_feature(input.experiment.features(feature).name());
      segment.set_value(space.Describe(feature, d));
      segment.set_observations(std::llround(seen));
      segment.set_leader(definition.arm(input.active[leader]).name());
      segment.set_mean_reward(ClampMean(input, comparison.posteriors[leader].mean));
      segment.set_probability_best(std::min(comparison.best[leader], 1.0));
    }
  }
  return FindCrossover(comparisons);
}

}  // namespace banditd
