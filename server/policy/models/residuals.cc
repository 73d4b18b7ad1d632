#include "server/policy/models/residuals.h"

#include <algorithm>

namespace banditd {

// Given a period's total `clicks` on plain decisions, a series' clicks are binomial with
// probability `share`, whatever the base rate is. Therefore
//   score = its clicks - clicks * share,  information = clicks * share * (1 - share)
// Its wins and losses on targeted decisions are added to those.
Residuals::Residuals(const Observations& observations, const RateModel& model)
    : series_(observations.series()), table_(observations.periods() * series_) {
  const auto expected_in = [&](const Observations::Cell& cell) {
    return std::max(0.0, cell.exposure - cell.targeted_exposure) * model.rates[cell.series];
  };
  for (size_t p = 0; p < observations.periods(); ++p) {
    const auto add = [&](int series, double score, double information) {
      table_[p * series_ + series].score += static_cast<float>(score);
      table_[p * series_ + series].information += static_cast<float>(information);
    };
    for (const Observations::Win& win : observations.Wins(p)) {
      const WinScore term(win, model.rates);
      add(win.winner, term.score, term.information);
      add(win.loser, -term.score, term.information);
    }
    double clicks = 0;
    double expected = 0;
    for (const auto& cell : observations.Period(p)) {
      clicks += cell.clicks - cell.targeted_clicks;
      expected += expected_in(cell);
    }
    if (clicks <= 0 || expected <= 0) continue;
    const double inverse_expected = 1 / expected;
    for (const auto& cell : observations.Period(p)) {
      const double share = expected_in(cell) * inverse_expected;
      add(cell.series, cell.clicks - cell.targeted_clicks - clicks * share,
          clicks * share * (1 - share));
    }
  }
}

}  // namespace banditd
