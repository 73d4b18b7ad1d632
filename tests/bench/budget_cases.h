#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/sim/simulator.h"
#include "tests/support/scenarios.h"

namespace banditd {

// Hourly traffic that swings fivefold over a day.
inline std::vector<double> FivefoldDay() {
  std::vector<double> weights(24);
  for (int hour = 0; hour < 24; ++hour)
    weights[hour] = 3 - 2 * std::cos(2 * std::numbers::pi * (hour - 3) / 24);
  return weights;
}

inline std::string TrafficOf(const std::vector<double>& weights) {
  return absl::StrCat("traffic: [", absl::StrJoin(weights, ", "), "]");
}

struct BudgetCase {
  std::string name;
  std::string scenario;
};

// Each has one budget of spend over all its arms, which is worth about 1,000 clicks.
inline constexpr double kSpendLimit = 500;

inline std::vector<BudgetCase> SpendCases() {
  const auto scenario = [](const char* size, const char* budget, const std::string& world,
                           double ctr = 0.1) {
    return absl::StrCat("{", size, ", start_time: 2030-01-01T00:00:00Z, experiment: {arms: [",
                        "{name: A, group: g, bid: 0.5, end_time: 2030-01-02T00:00:00Z}, ",
                        "{name: B, group: g, bid: 0.4, end_time: 2030-01-02T00:00:00Z}], ",
                        "budgets: [{group: g, spend: ", kSpendLimit, budget, "}]}, world: {",
                        "arms: [{name: A, ctr: ", ctr, "}, {name: B, ctr: ", 0.8 * ctr, "}], ",
                        world, "}}");
  };
  const char* slow = "decisions: 30000";
  const char* fast = "decisions: 240000, duration: 12h";
  const std::string late = "click_delay_mean: 1h";
  const std::string swinging =
      late + ", base_rate_swing: {amplitude: 0.4, period: 24h}, " + TrafficOf(FivefoldDay());
  return {
      {"no delay", scenario(slow, "", "")},
      {"used in 8 hours", scenario(slow, "", late)},
      {"the same, nearly fixed delays", scenario(slow, "", late + ", click_delay_spread: 0.1")},
      {"the same, heavy-tailed delays", scenario(slow, "", late + ", click_delay_spread: 1.2")},
      {"the same, swinging", scenario(slow, "", swinging)},
      {"used in 30 minutes", scenario(fast, "", late)},
      {"the same, nearly fixed delays", scenario(fast, "", late + ", click_delay_spread: 0.1")},
      {"the same, at a rate of 4%",
       scenario("decisions: 200000, duration: 4h", "", late + ", click_delay_spread: 0.1", 0.04)},
      {"EVEN", scenario(slow, ", pacing: EVEN", late)},
      {"EVEN, DAILY, swinging", scenario(slow, ", pacing: EVEN, period: DAILY", swinging)},
  };
}

// Returns each run's spend over the limit, once all its clicks are in, in ascending order.
inline std::vector<double> MeasureSpend(const BudgetCase& test, int runs, uint64_t seed) {
  const sim::Simulation simulation = SimulateRuns(ScenarioOf(test.scenario), runs, seed);
  std::vector<double> shares;
  for (const auto& run : simulation.runs()) shares.push_back(run.earned() / kSpendLimit);
  std::ranges::sort(shares);
  return shares;
}

// In each, the first budget is EVEN and covers the first arm, over four days of fivefold traffic.
inline constexpr int kPacingDays = 4;

inline std::string PacingScenario(const std::string& budgets, const std::string& arms,
                                  const std::string& world,
                                  const std::string& policy = "thompson") {
  return absl::StrCat(
      "{decisions: 200000, duration: 4d, start_time: 2030-01-01T00:00:00Z, experiment: {policy: ",
      policy, ", arms: [{name: A, end_time: 2030-01-05T00:00:00Z}, B, C], budgets: [", budgets,
      "]}, world: {arms: [", arms, "], ", world, "}}");
}

inline constexpr const char* kWeakFirst =
    "{name: A, ctr: 0.005}, {name: B, ctr: 0.03}, {name: C, ctr: 0.02}";
inline constexpr const char* kStrongFirst =
    "{name: A, ctr: 0.05}, {name: B, ctr: 0.03}, {name: C, ctr: 0.02}";
inline constexpr const char* kDailyGoal = "{arm: A, selections: 5000, period: DAILY, pacing: EVEN}";

inline std::vector<BudgetCase> PacingCases() {
  const std::string day = TrafficOf(FivefoldDay());
  const std::string total = "{arm: A, selections: 20000, pacing: EVEN}";
  return {
      {"a weak arm, daily", PacingScenario(kDailyGoal, kWeakFirst, day)},
      {"a strong arm, daily", PacingScenario(kDailyGoal, kStrongFirst, day)},
      {"a weak arm, total", PacingScenario(total, kWeakFirst, day)},
      {"a strong arm, total", PacingScenario(total, kStrongFirst, day)},
      {"a small goal",
       PacingScenario("{arm: A, selections: 300, period: DAILY, pacing: EVEN}", kWeakFirst, day)},
      {"a lone arm", PacingScenario(kDailyGoal,
                                    "{name: A, ctr: 0.02}, {name: B, ctr: 0.03, eligible: 0}, "
                                    "{name: C, ctr: 0.02, eligible: 0}",
                                    day)},
      {"targeted, with bids",
       PacingScenario(
           kDailyGoal,
           "{name: A, ctr: 0.005, eligible: 0.2, bid: {min: 0.1, max: 1}}, "
           "{name: B, ctr: 0.03, bid: {min: 0.1, max: 3}}, {name: C, ctr: 0.02, eligible: 0.5}",
           day)},
      {"epsilon-greedy",
       PacingScenario(kDailyGoal, kWeakFirst, day, "{epsilon_greedy: {constant: 0.5}}")},
  };
}

// What the first arm had delivered at a moment of a run.
struct DeliveryPoint {
  Millis time;
  double requests;
  double decisions;
};

inline std::vector<DeliveryPoint> TraceDelivery(const Scenario& scenario, uint64_t seed, int run) {
  std::vector<DeliveryPoint> points;
  Must(Simulate(scenario, seed, run, {.observe = [&](Millis time, const Statistics& statistics) {
                  points.push_back({time, static_cast<double>(statistics.delivery.all_requests),
                                    statistics.delivery.total.Get(0).decisions});
                }}));
  return points;
}

// Returns what had been delivered by a time, which is taken to be linear between two points.
inline double DeliveredBy(const std::vector<DeliveryPoint>& points, Millis time) {
  const auto after = std::ranges::lower_bound(points, time, {}, &DeliveryPoint::time);
  if (after == points.begin()) return 0;
  if (after == points.end()) return points.back().decisions;
  const auto before = std::prev(after);
  return std::lerp(
      before->decisions, after->decisions,
      static_cast<double>(time - before->time) / static_cast<double>(after->time - before->time));
}

struct Pacing {
  // From the second day on, as shares of the budget: the furthest that delivery was from the line
  // of the traffic, and the least that a period delivered.
  double deviation = 0;
  double least_delivered = 1;
};

inline Pacing MeasurePacing(const BudgetCase& test, uint64_t seed, int run) {
  const Scenario scenario = ScenarioOf(test.scenario);
  const v1::Budget& budget = scenario.spec.experiment().budgets(0);
  const auto limit = static_cast<double>(budget.selections());
  const int periods = budget.period() == v1::Budget::DAILY ? kPacingDays : 1;
  const Millis length = kPacingDays * kDay / periods;
  const std::vector<DeliveryPoint> points = TraceDelivery(scenario, seed, run);
  Pacing pacing;
  for (const auto& [time, requests, decisions] : points) {
    if (time <= kDay) continue;
    const Millis period = (time - 1) / length;
    const double line = requests / points.back().requests * periods - static_cast<double>(period);
    pacing.deviation =
        std::max(pacing.deviation,
                 std::abs((decisions - DeliveredBy(points, period * length)) / limit - line));
  }
  for (int period = periods > 1 ? 1 : 0; period < periods; ++period) {
    pacing.least_delivered = std::min(
        pacing.least_delivered,
        (DeliveredBy(points, (period + 1) * length) - DeliveredBy(points, period * length)) /
            limit);
  }
  return pacing;
}

// Something that upsets the third day, from 10:00 until `over`.
struct UpsetCase {
  std::string name;
  std::string scenario;
  Millis over;
};

inline std::vector<UpsetCase> UpsetCases() {
  std::vector<double> spiked;
  for (int day = 0; day < kPacingDays; ++day)
    std::ranges::copy(FivefoldDay(), std::back_inserter(spiked));
  spiked[2 * 24 + 10] *= 10;
  const std::string paused =
      absl::StrCat(TrafficOf(FivefoldDay()), ", changes: [{at: ", 58.0 / 96,
                   ", arm: A, paused: true}, {at: ", 62.0 / 96, ", arm: A, paused: false}]");
  return {{"a pause of four hours", PacingScenario(kDailyGoal, kStrongFirst, paused), 62 * kHour},
          {"tenfold traffic for an hour",
           PacingScenario(kDailyGoal, kStrongFirst, TrafficOf(spiked) + ", traffic_period: 4d"),
           58 * kHour}};
}

// Returns the least and the most that an hour delivered, from the upset's end until the run's, over
// its share of what was then left of its day.
inline std::pair<double, double> MeasureUpset(const UpsetCase& test, uint64_t seed, int run) {
  const std::vector<DeliveryPoint> points = TraceDelivery(ScenarioOf(test.scenario), seed, run);
  const std::vector<double> weights = FivefoldDay();
  std::pair<double, double> range{HUGE_VAL, 0};
  for (Millis time = test.over; time < kPacingDays * kDay; time += kHour) {
    const Millis midnight = time - time % kDay;
    const Millis from = std::max(midnight, test.over);
    const double left = 5000 - (DeliveredBy(points, from) - DeliveredBy(points, midnight));
    const double rest = std::reduce(weights.begin() + from % kDay / kHour, weights.end());
    const double ratio = (DeliveredBy(points, time + kHour) - DeliveredBy(points, time)) /
                         (left * weights[time % kDay / kHour] / rest);
    range = {std::min(range.first, ratio), std::max(range.second, ratio)};
  }
  return range;
}

}  // namespace banditd
