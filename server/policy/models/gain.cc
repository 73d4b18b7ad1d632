#include "server/policy/models/gain.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "server/policy/models/shared_rates.h"

namespace banditd {

namespace {

// The gain's standard error is at least this share of the clicks. It is a judgement, which keeps
// the chance imbalance of an equal split from being reported as a gain.
constexpr double kMinError = 0.002;

// The linear model shrinks what the contexts add, so that part has this relative error. It was
// chosen for 95% coverage on the worlds of tests/bench/worlds_bench.cc.
constexpr double kContextError = 0.25;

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
    for (size_t p = 0; p < periods; ++p) {
      Split live;
      for (int s = 0; s < observations_.series(); ++s) {
        if (begins[s] <= p && p < ends[s]) live[s] = 1;
      }
      AddPeriod(observations_.Period(p), WithoutAbsent(live, p),
                observations_.ends[p].context_factor);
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
    Split live;
    for (const int arm : input_.active) live[arm] = 1;
    AddPeriod(cells, live, 1);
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
                std::pow(kMinError * clicks, 2) + std::pow(kContextError * from_contexts_, 2);
    return {observations_.scale.unit * gain_, observations_.scale.unit * std::sqrt(variance)};
  }

 private:
  // By series, a weight in proportion to its share of an equal split.
  using Split = SumMap<int, double>;

  // The period is cut wherever an absence begins or ends, and each part's length is divided among
  // the live series that were present in it.
  Split WithoutAbsent(const Split& live, size_t period) const {
    const std::vector<Period>& history = input_.statistics.history.periods();
    const Millis begin = history[period == 0 ? 0 : observations_.ends[period - 1].history].first;
    const Millis end = history[observations_.ends[period].history - 1].last + 1;
    std::vector<Absence> absences;
    std::set<Millis> cuts{end};
    for (const auto& [arm, from, until] : input_.absences) {
      const int series = observations_.SeriesOf(arm, period);
      if (from >= end || until <= begin || live.Get(series) == 0) continue;
      absences.push_back({series, from, until});
      cuts.insert({std::max(from, begin), std::min(until, end)});
    }

    Split split;
    double of_each = 0;
    for (Millis last = begin; const Millis cut : cuts) {
      std::vector<int> absent;
      for (const auto& [series, from, until] : absences) {
        if (from < cut && cut <= until) absent.push_back(series);
      }
      const auto length = static_cast<double>(cut - std::exchange(last, cut));
      if (absent.size() >= live.size()) continue;
      const double part = length / static_cast<double>(live.size() - absent.size());
      of_each += part;
      for (const int series : absent) split[series] -= part;
    }
    for (const auto& [series, weight] : live) split[series] += of_each;
    return split;
  }

  // The cells' exposures include `context_factor`, which comes from the policy's choice of
  // contexts.
  void AddPeriod(std::span<const Observations::Cell> cells, const Split& live,
                 double context_factor) {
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
      exposure += (cell.exposure - cell.targeted_exposure) / weight(cell) / context_factor;
      expected += expected_in(cell);
    }
    const double present = live.Total();
    if (expected <= 0 || present <= 0) return;
    double equal_split = 0;
    for (const auto& [s, share] : live) {
      const double part = clicks * exposure / expected * model_.rates[s] * share / present;
      equal_split += part;
      gradient_[s] -= part;
    }
    for (const auto& cell : cells)
      gradient_[cell.series] += equal_split * expected_in(cell) / expected;
    gain_ += clicks - equal_split;
    from_contexts_ += equal_split * (context_factor - 1);
  }

  const PolicyInput& input_;
  const Observations& observations_;
  const RateModel& model_;
  double gain_ = 0;
  double from_contexts_ = 0;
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
