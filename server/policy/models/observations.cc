#include "server/policy/models/observations.h"

#include <algorithm>
#include <cassert>
#include <cmath>

namespace banditd {

namespace {

// Periods are pooled until they have this much exposure, because arms are compared within a period.
// It is a judgement: wider periods hold more arms, but follow the base rate less closely.
constexpr double kMinPeriodExposure = 16;

// This only limits the memory that is reserved in advance, and has no effect on results.
constexpr size_t kReservedCellsPerPeriod = 32;

// Turns the pairs of a history into wins.
class WinReader {
 public:
  WinReader(const PolicyInput& input, const DelayModel& delays, const RewardScale& scale)
      : input_(input),
        delays_(delays),
        scale_(scale),
        is_score_(input.experiment.reward().kind() == v1::Reward::SCORE) {
    if (!input.statistics.has_targeted()) return;
    values_.assign(input.arms, 1);
    for (const auto& [arm, sums] : input.statistics.learned)
      values_[arm] += CountValues(input.experiment.reward().kind(), sums);
    const Sums total = input.statistics.learned.Total();
    if (scale.origin < 0)
      shifted_mean_ =
          total.sum / CountValues(input.experiment.reward().kind(), total) - scale.origin;
  }

  // With x the two arms' exposures to their common requests, the weights of Mantel and Haenszel
  // give
  //   clicks = contested * 2 * x_loser / (x_winner + x_loser)
  // The exposures are equal, up to delay, unless the pair has counted them.
  void Read(size_t period, std::vector<Observations::Win>& wins) const {
    const Pairs& pairs = input_.statistics.history.periods()[period].pairs;
    for (const auto& [winner, others] : pairs) {
      if (winner == kNoArm) continue;
      for (const auto& [loser, sums] : others) {
        if (sums.contested == 0 && (sums.exposure == 0 || scale_.origin == 0)) continue;
        const bool counted = sums.exposure > 0;
        const double own = Observed(winner, period) * (counted ? sums.exposure : 1);
        const double other =
            Observed(loser, period) * (counted ? pairs.Get(loser).Get(winner).exposure : 1);
        if (other <= 0) continue;
        const double to_clicks = Weight(winner, loser) / scale_.unit;
        const double shifted = sums.contested - (counted ? scale_.origin * own : 0);
        // An exposure that was not counted is estimated from the rewards, half from each direction.
        const double shift =
            counted ? 0 : -scale_.origin * std::abs(sums.contested) / shifted_mean_ / 2;
        wins.push_back({winner, loser, to_clicks * (shifted * 2 * other / (own + other) + shift)});
        if (shift > 0) wins.push_back({loser, winner, to_clicks * shift});
      }
    }
  }

 private:
  double Observed(int arm, size_t period) const {
    return is_score_ ? 1 : delays_.Observed(arm, period);
  }

  // Most of a comparison's noise comes from the arm that is served less, so its dispersion counts
  // most.
  double Weight(int a, int b) const {
    return (values_[a] + values_[b]) /
           (values_[b] / scale_.weights[a] + values_[a] / scale_.weights[b]);
  }

  const PolicyInput& input_;
  const DelayModel& delays_;
  const RewardScale& scale_;
  const bool is_score_;
  std::vector<double> values_;
  double shifted_mean_ = 1;
};

}  // namespace

Observations Observations::From(const PolicyInput& input, const DelayModel& delays,
                                const ContextFactor& context_factor) {
  const v1::Reward::Kind kind = input.experiment.reward().kind();
  const std::vector<banditd::Period>& periods = input.statistics.history.periods();
  Observations observations{.scale = RewardScale::Of(input)};
  const RewardScale& scale = observations.scale;
  const WinReader win_reader(input, delays, scale);
  const double inverse_unit = 1 / scale.unit;
  for (int arm = 0; arm < input.arms && kind != v1::Reward::SCORE; ++arm)
    observations.exposure_variances.push_back(delays.uncertainty(arm).own_variance);

  // This holds the index of each arm's latest cell. One below `begin` is in an earlier period.
  std::vector<size_t> cell_of_arm(input.arms, SIZE_MAX);
  std::vector<Cell>& cells = observations.cells;
  cells.reserve(periods.size() *
                std::min<size_t>(input.statistics.learned.size(), kReservedCellsPerPeriod));
  size_t begin = 0;
  double count = 0;
  double count_by_factor = 0;
  for (size_t i = 0; i < periods.size(); ++i) {
    const auto factor_of = [&](int arm) { return context_factor ? context_factor(arm, i) : 1; };
    const auto add = [&](int arm, const Sums& sums, double Cell::* exposure,
                         double Cell::* clicks) {
      const double values =
          CountValues(kind, sums, static_cast<double>(sums.selections) * delays.Observed(arm, i));
      if (values <= 0) return 0.0;
      if (cell_of_arm[arm] == SIZE_MAX || cell_of_arm[arm] < begin) {
        cell_of_arm[arm] = cells.size();
        cells.push_back({arm, 0, 0});
      }
      Cell& cell = cells[cell_of_arm[arm]];
      cell.*exposure += scale.weights[arm] * values * factor_of(arm);
      cell.*clicks += scale.weights[arm] * (sums.sum - scale.origin * values) * inverse_unit;
      return values;
    };
    for (const auto& [arm, sums] : periods[i].arms) {
      const double values = add(arm, sums, &Cell::exposure, &Cell::clicks);
      count += values;
      count_by_factor += values * factor_of(arm);
    }
    for (const auto& [arm, sums] : periods[i].targeted)
      add(arm, sums, &Cell::targeted_exposure, &Cell::targeted_clicks);
    if (input.statistics.has_targeted()) win_reader.Read(i, observations.wins);
    if (count >= kMinPeriodExposure || (i + 1 == periods.size() && begin < cells.size())) {
      observations.ends.push_back({begin = cells.size(), observations.wins.size(), i + 1,
                                   periods[i].last - periods.front().first,
                                   count_by_factor / count});
      count = count_by_factor = 0;
    }
  }
  observations.wins.resize(observations.ends.empty() ? 0 : observations.ends.back().wins);
  return observations;
}

void Observations::Split(int arm, size_t period) {
  assert(period > 0 && period < periods());
  const int earlier = series();
  for (Cell& cell : std::span(cells).first(ends[period - 1].cells)) {
    if (cell.series == arm) cell.series = earlier;
  }
  for (Win& win : std::span(wins).first(ends[period - 1].wins)) {
    if (win.winner == arm) win.winner = earlier;
    if (win.loser == arm) win.loser = earlier;
  }
  splits.emplace_back(arm, period);
}

int Observations::SeriesOf(int arm, size_t period) const {
  const auto split = std::ranges::find_if(
      splits, [&](const auto& entry) { return entry.first == arm && period < entry.second; });
  return split == splits.end() ? arm : arms() + static_cast<int>(split - splits.begin());
}

size_t Observations::PeriodOf(size_t history_period) const {
  return std::min<size_t>(
      periods() - 1,
      std::ranges::upper_bound(ends, history_period, {}, &End::history) - ends.begin());
}

}  // namespace banditd
