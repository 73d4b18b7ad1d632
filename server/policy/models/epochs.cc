#include "server/policy/models/epochs.h"

#include <Eigen/Core>
#include <algorithm>

namespace banditd {
namespace {

// An epoch may hold only a few late impressions of the periods that it overlaps. So an arm's mean
// over all epochs counts as this many contexts in each period. It is a judgement.
constexpr double kPooledContexts = 30;

}  // namespace

Epochs::Epochs(const Statistics& statistics)
    : periods_(statistics.history.periods()),
      epochs_(statistics.context.history.periods()),
      overlaps_(epochs_.size()) {
  size_t end = periods_.size();
  for (size_t e = epochs_.size(); e-- > 0;) {
    const size_t begin =
        std::ranges::lower_bound(periods_, epochs_[e].first, {}, &Period::last) - periods_.begin();
    const size_t inside =
        std::ranges::upper_bound(periods_, epochs_[e].last, {}, &Period::first) - periods_.begin();
    overlaps_[e] = {begin, std::max(end, inside)};
    if (std::ranges::any_of(epochs_[e].arms,
                            [](const auto& entry) { return entry.second.count() > 0; }))
      end = begin;
  }
}

ArmRegressions Epochs::Sum(WeightOf weight_of) const {
  ArmRegressions total;
  for (size_t e = 0; e < epochs_.size(); ++e) {
    for (const auto& [arm, sums] : epochs_[e].arms) {
      const Weight weight = MeanWeight(e, arm, weight_of);
      sums.AddGramTo(total[arm].pairs, weight.kept * weight.exposure);
      total[arm].rewards.Add(sums.rewards, weight.kept);
    }
  }
  return total;
}

Observations::ContextFactor Epochs::Factors(
    const LinearModel& model, std::span<const double> levels,
    absl::FunctionRef<DenseSums(const RegressionSums&)> contexts_of) const {
  Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(std::ssize(levels), std::ssize(periods_));
  Eigen::ArrayXXd counts = sums;
  Eigen::ArrayXd total_sums = Eigen::ArrayXd::Ones(sums.rows());
  Eigen::ArrayXd total_counts = total_sums;
  for (size_t e = 0; e < epochs_.size(); ++e) {
    const auto begin = static_cast<Eigen::Index>(overlaps_[e].first);
    const auto size = static_cast<Eigen::Index>(overlaps_[e].second) - begin;
    for (const auto& [arm, regression] : epochs_[e].arms) {
      const DenseSums contexts = contexts_of(regression);
      const double count = contexts.Get(0);
      if (count <= 0) continue;
      const double sum = count * model.FromOrigin(model.PredictMean(arm, contexts)) / levels[arm];
      sums.row(arm).segment(begin, size) += sum;
      counts.row(arm).segment(begin, size) += count;
      total_sums[arm] += sum;
      total_counts[arm] += count;
    }
  }
  sums.colwise() += kPooledContexts * total_sums / total_counts;
  return [factors = Eigen::ArrayXXd(sums / (counts + kPooledContexts))](int arm, size_t period) {
    return factors(arm, static_cast<Eigen::Index>(period));
  };
}

Epochs::Weight Epochs::MeanWeight(size_t epoch, int arm, WeightOf weight_of) const {
  double selections = 0;
  Weight sum{0, 0};
  for (size_t p = overlaps_[epoch].first; p < overlaps_[epoch].second; ++p) {
    const auto count = static_cast<double>(periods_[p].arms.Get(arm).selections);
    const Weight weight = weight_of(arm, p);
    selections += count;
    sum = {sum.kept + count * weight.kept, sum.exposure + count * weight.exposure};
  }
  return selections > 0 ? Weight{sum.kept / selections, sum.exposure / selections} : Weight();
}

}  // namespace banditd
