#include "server/policy/models/selection_bias.h"

#include <cmath>

#include "server/policy/models/epochs.h"

namespace banditd {
namespace {

DenseSums PlainContexts(const RegressionSums& sums) {
  DenseSums contexts = sums.Contexts();
  contexts.Add(sums.targeted, -1);
  return contexts;
}

// Each arm counts by its rewards. The effects that all arms share are left in, as they belong to
// the base rate of the requests for which an arm was eligible.
double TargetedLevel(const LinearModel& model, const ArmRegressions& arms, const DenseSums& all) {
  double earned = 0;
  double unselected = 0;
  for (const auto& [arm, sums] : arms) {
    if (sums.targeted.Get(0) <= 0) continue;
    const double served = model.PredictMean(arm, sums.targeted);
    earned += sums.targeted.Get(0) * model.FromOrigin(served);
    unselected += sums.targeted.Get(0) *
                  model.FromOrigin(served - model.OwnContrast(arm, sums.targeted, all).mean);
  }
  return unselected > 0 ? earned / unselected : 1;
}

}  // namespace

SelectionBias SelectionBias::Of(const PolicyInput& input, const LinearModel& model) {
  const ArmRegressions arms = input.statistics.context.Total();
  const RegressionSums total = arms.Total();
  SelectionBias bias{.targeted_level = TargetedLevel(model, arms, total.targeted)};
  const DenseSums all_plain = PlainContexts(total);
  if (all_plain.Get(0) <= 0) return bias;

  std::vector<double> levels(input.arms);
  bias.variances.resize(input.arms);
  for (int arm = 0; arm < input.arms; ++arm) {
    levels[arm] = model.FromOrigin(model.PredictMean(arm, all_plain));
    const DenseSums plain = PlainContexts(arms.Get(arm));
    if (plain.Get(0) <= 0) continue;
    const double plain_share = plain.Get(0) / arms.Get(arm).count();
    bias.variances[arm] =
        std::pow(plain_share * model.OwnContrast(arm, plain, all_plain).deviation / levels[arm], 2);
  }
  bias.factor = Epochs(input.statistics).Factors(model, levels, PlainContexts);
  return bias;
}

}  // namespace banditd
