#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "server/policy/models/delay_model.h"
#include "server/policy/models/reward_scale.h"
#include "server/policy/plan.h"

namespace banditd {

// An experiment's history as the rate model reads it, in the clicks of RewardScale.
struct Observations {
  // A cell holds the data of one series in one period.
  struct Cell {
    int series;
    // This is the number of selections, corrected for delay. For SCORE it is the number of rewards.
    double exposure;
    double clicks;
    // The parts of those that come from targeted decisions.
    double targeted_exposure = 0;
    double targeted_clicks = 0;
  };
  // The clicks that one series won on targeted requests that another could have had. Those that it
  // lost to the other are a Win of their own, and the two are in the ratio of the series' rates.
  struct Win {
    int winner;
    int loser;
    double clicks;
  };
  // Returns how good an arm's contexts were for it in a period of the history, with 1 for average.
  using ContextFactor = std::function<double(int arm, size_t period)>;

  // Consecutive periods of the history are pooled where they have little traffic.
  static Observations From(const PolicyInput& input, const DelayModel& delays,
                           const ContextFactor& context_factor = nullptr);

  // Applies a change point: the data of `arm` before `period` move into a new series. `period`
  // must have a period before it.
  void Split(int arm, size_t period);
  // Returns the series that holds an arm's data in a period.
  int SeriesOf(int arm, size_t period) const;

  int arms() const { return static_cast<int>(scale.weights.size()); }
  size_t periods() const { return ends.size(); }
  std::span<const Cell> Period(size_t i) const {
    return std::span(cells).first(ends[i].cells).subspan(i == 0 ? 0 : ends[i - 1].cells);
  }
  std::span<const Win> Wins(size_t i) const {
    return std::span(wins).first(ends[i].wins).subspan(i == 0 ? 0 : ends[i - 1].wins);
  }
  // Returns the period into which a period of the history was pooled. There must be one.
  size_t PeriodOf(size_t history_period) const;

  // Series 0 to arms() - 1 are the arms since their last change points, and each later series is an
  // arm's history before one.
  int series() const { return arms() + static_cast<int>(splits.size()); }
  int ArmOf(int series) const { return series < arms() ? series : splits[series - arms()].first; }

  RewardScale scale;
  std::vector<Cell> cells;
  std::vector<Win> wins;
  // For each period, the indices just past its last cell, win and period of the history.
  struct End {
    size_t cells;
    size_t wins = 0;
    size_t history = 0;
    // The time from the first decision to the period's last.
    Millis age = 0;
    // The mean ContextFactor of the period's decisions.
    double context_factor = 1;
  };
  std::vector<End> ends;
  // The arguments of each Split().
  std::vector<std::pair<int, size_t>> splits;
  // For each arm, the variance of the logarithm of its exposure. It may be empty if they are 0.
  std::vector<double> exposure_variances;
};

}  // namespace banditd
