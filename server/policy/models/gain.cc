#include "server/policy/models/gain.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "server/policy/models/shared_rates.h"

namespace banditd {

namespace {

// The gain's standard error is at least this share of the clicks. It is a judgement, which keeps
// the chance imbalance of an equal split from being reported as a gain.
constexpr double kMinError = 0.002;

// Adds up the gain in clicks, with its gradient in the series' log rates.
class GainSum {
 public:
  GainSum(const PolicyInput& input, const Observations& observations, const RateModel& model)
      : input_(input),
        observations_(observations),
        model_(model),
        gradient_(observations.series()) {}

  // A period's plain clicks, times the live series' mean rate over that of the series served, are
  // what an equal split would have had. A series is live from its first period to its last, or to
  // the end if its arm is active.
  void AddPlain() {
    const size_t periods = observations_.periods();
    std::vector<size_t> begins(gradient_.size(), periods);
    std::vector<size_t> ends(gradient_.size(), periods);
    for (size_t p = 0; p < periods; ++p) {
      for (const auto& cell : observations_.Period(p)) {
        begins[cell.series] = std::min(begins[cell.series], p);
        ends[cell.series] = p + 1;
      }
    }
    for (const int arm : input_.active) ends[arm] = periods;
    for (const auto& [arm, split] : observations_.splits) {
      ends[observations_.SeriesOf(arm, split - 1)] = split;
      begins[observations_.SeriesOf(arm, split)] = split;
    }
    std::vector<int> live;
    for (size_t p = 0; p < periods; ++p) {
      live.clear();
      for (int s = 0; s < observations_.series(); ++s) {
        if (begins[s] <= p && p < ends[s]) live.push_back(s);
      }
      AddPeriod(observations_.Period(p), live);
    }
  }

  // A click on arm a stands for rates[j] / rates[a] of one on each peer j.
  void AddTargeted() {
    const double pruned_rate = MeanClickedRate(observations_, model_);
    ForEachPair(input_.statistics.history, observations_,
                [&](int series, int other, const PairSums& sums) {
                  const double clicks = sums.even / observations_.scale.unit;
                  const double instead = clicks * model_.rates[other] /
                                         (series == kNoArm ? pruned_rate : model_.rates[series]);
                  gain_ += clicks - instead;
                  gradient_[other] -= instead;
                  if (series != kNoArm) gradient_[series] += instead;
                });
  }

  // Selections made while paused or stopped are taken at the arms' present rates.
  void AddNotRunning() {
    std::vector<Observations::Cell> cells;
    for (const auto& [arm, sums] : input_.statistics.raw_only) {
      const double exposure =
          CountValues(input_.experiment.reward().kind(), sums) * observations_.scale.weights[arm];
      cells.push_back({arm, exposure, exposure * model_.rates[arm]});
    }
    if (!input_.active.empty()) AddPeriod(cells, input_.active);
  }

  Normal Result() const {
    SumMap<int, double> gradient;
    double variance = 0;
    for (int s = 0; s < observations_.series(); ++s) {
      gradient[s] = gradient_[s];
      if (s < input_.arms) variance += gradient_[s] * gradient_[s] * model_.exposure_variances[s];
    }
    double clicks = 1;
    for (const auto& cell : observations_.cells) clicks += std::abs(cell.clicks);
    variance += model_.covariance.Variance(gradient) + gain_ * gain_ / clicks +
                std::pow(kMinError * clicks, 2);
    return {observations_.scale.unit * gain_, observations_.scale.unit * std::sqrt(variance)};
  }

 private:
  void AddPeriod(std::span<const Observations::Cell> cells, std::span<const int> live) {
    const auto weight = [&](const auto& cell) {
      return observations_.scale.weights[observations_.ArmOf(cell.series)];
    };
    const auto expected_in = [&](const auto& cell) {
      return (cell.exposure - cell.targeted_exposure) / weight(cell) * model_.rates[cell.series];
    };
    double clicks = 0;
    double exposure = 0;
    double expected = 0;
    for (const auto& cell : cells) {
      clicks += (cell.clicks - cell.targeted_clicks) / weight(cell);
      exposure += (cell.exposure - cell.targeted_exposure) / weight(cell);
      expected += expected_in(cell);
    }
    if (expected <= 0) return;
    double equal_split = 0;
    for (const int s : live) {
      const double part =
          clicks * exposure / expected * model_.rates[s] / static_cast<double>(live.size());
      equal_split += part;
      gradient_[s] -= part;
    }
    for (const auto& cell : cells)
      gradient_[cell.series] += equal_split * expected_in(cell) / expected;
    gain_ += clicks - equal_split;
  }

  const PolicyInput& input_;
  const Observations& observations_;
  const RateModel& model_;
  double gain_ = 0;
  std::vector<double> gradient_;
};

}  // namespace

std::optional<Normal> EstimateGain(const PolicyInput& input, const Observations& observations,
                                   const RateModel& model) {
  const bool targeted = input.statistics.has_targeted();
  if (targeted && observations.scale.origin != 0) return std::nullopt;
  GainSum sum(input, observations, model);
  sum.AddPlain();
  targeted ? sum.AddTargeted() : sum.AddNotRunning();
  return sum.Result();
}

}  // namespace banditd
