#pragma once

#include <vector>

#include "server/engine/definition/definition.h"

namespace banditd {

// What a budget of spend has yet to be charged for the decisions that were made. It errs on the
// high side, since delivery that was held back can be made up, and an overspend cannot.
struct SpendForecast {
  // Until a reward has come, nothing says how many will or how late. So each decision is taken to
  // earn this much. It is a judgement, above most click rates.
  static constexpr double kUnknownRate = 0.05;

  // The spend that a new decision is expected to bring, for each unit of its bid.
  double rate = kUnknownRate;
  // The day that the rest is for.
  int day = kAllDays;
  double pending = 0;
  // What its arms had delivered when the forecast was made.
  Delivered delivered;
};

// Returns a forecast for each of the campaign's budgets. Only those of spend are filled in.
std::vector<SpendForecast> ForecastSpend(const Definition& definition, const Statistics& statistics,
                                         Millis now);

}  // namespace banditd
