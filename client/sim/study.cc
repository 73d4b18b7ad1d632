#include "client/sim/study.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "client/sim/parallel_for.h"
#include "client/sim/percentile.h"

namespace banditd {
namespace {

// Runs are simulated in chunks, since each holds its curve until its chunk ends. The size is a
// judgement: larger chunks take more memory, and smaller ones leave threads idle more often.
constexpr int kRunsPerChunk = 4096;

// Returns the standard error of a mean, with Bessel's correction:
//   standard error = sqrt(sum((value - mean)^2) / (count - 1) / count)
// The standard error of a single value is given as 0.
double StandardError(double squared_deviations, double count) {
  return count > 1 ? std::sqrt(squared_deviations / (count - 1) / count) : 0;
}

std::pair<double, double> MeanAndStandardError(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  for (const double value : values) mean += value / count;
  double squared_deviations = 0;
  for (const double value : values) squared_deviations += (value - mean) * (value - mean);
  return {mean, StandardError(squared_deviations, count)};
}

std::vector<absl::StatusOr<SimulatedRun>> SimulateInParallel(const Scenario& scenario,
                                                             uint64_t seed, int first, int count,
                                                             int threads) {
  std::vector<absl::StatusOr<SimulatedRun>> runs(count);
  ParallelFor(count, threads, [&](int i) { runs[i] = Simulate(scenario, seed, first + i); });
  return runs;
}

constexpr std::array kCurveFigures{&CurvePoint::mean_reward, &CurvePoint::regret,
                                   &CurvePoint::best_share};

// Adds the `count`th curve to the pointwise means and sums of squared deviations, by Welford's
// method.
void AddCurve(const std::vector<CurvePoint>& curve, double count, std::vector<CurvePoint>& means,
              std::vector<CurvePoint>& squares) {
  means.resize(curve.size());
  squares.resize(curve.size());
  for (size_t i = 0; i < curve.size(); ++i) {
    means[i].decisions = curve[i].decisions;
    for (const auto figure : kCurveFigures) {
      const double deviation = curve[i].*figure - means[i].*figure;
      means[i].*figure += deviation / count;
      squares[i].*figure += deviation * (curve[i].*figure - means[i].*figure);
    }
  }
}

void SummarizeReports(const std::vector<sim::Simulation::Run>& runs,
                      sim::Simulation::Summary& summary) {
  const auto count = static_cast<double>(runs.size());
  std::vector<double> lifts;
  double shown = 0;
  for (const sim::Simulation::Run& run : runs) {
    for (const v1::MetricReport& metric : run.metrics())
      (*summary.mutable_metrics())[metric.name()] += metric.mean_reward() / count;
    summary.set_earned(summary.earned() + run.earned() / count);
    if (run.has_lift()) lifts.push_back(run.lift().mean());
    if (run.lift().low() > 0 || run.lift().high() < 0) ++shown;
  }
  if (!lifts.empty()) summary.set_lift(MeanAndStandardError(lifts).first);
  summary.set_lift_shown(shown / count);
}

}  // namespace

sim::Simulation::Summary Summarize(const std::vector<sim::Simulation::Run>& runs) {
  std::vector<double> rewards;
  std::vector<double> regrets;
  std::vector<int64_t> stops;
  double named_best = 0;
  double share_of_best = 0;
  for (const sim::Simulation::Run& run : runs) {
    rewards.push_back(run.mean_reward());
    share_of_best += run.share_of_best() / static_cast<double>(runs.size());
    regrets.push_back(run.regret());
    if (run.has_stopped_at()) stops.push_back(run.stopped_at());
    if (run.winner_quality() == 1) ++named_best;
  }
  sim::Simulation::Summary summary;
  summary.set_policy(runs.front().policy());
  const auto [reward, reward_error] = MeanAndStandardError(rewards);
  const auto [regret, regret_error] = MeanAndStandardError(regrets);
  summary.set_mean_reward(reward);
  summary.set_mean_reward_error(reward_error);
  summary.set_regret(regret);
  summary.set_share_of_best(share_of_best);
  summary.set_regret_error(regret_error);
  summary.set_regret_p95(Percentile(regrets, 0.95));
  summary.set_stopped(static_cast<double>(stops.size()) / static_cast<double>(runs.size()));
  SummarizeReports(runs, summary);
  if (stops.empty()) return summary;
  summary.set_named_best(named_best / static_cast<double>(stops.size()));
  // A run that never stopped is right-censored: it ranks after every run that did. So the median
  // exists only if at least half of the runs stopped.
  stops.resize(runs.size(), INT64_MAX);
  if (const int64_t median = Percentile(stops, 0.5); median != INT64_MAX)
    summary.set_median_stopped_at(median);
  return summary;
}

absl::StatusOr<Study> Study::Simulate(const std::vector<Variant>& variants, int runs, uint64_t seed,
                                      int threads) {
  Study study;
  for (const Variant& variant : variants) {
    std::vector<CurvePoint>& curve = study.curves.emplace_back();
    std::vector<CurvePoint>& errors = study.errors.emplace_back();
    std::vector<sim::Simulation::Run> results;
    for (int first = 0; first < runs; first += kRunsPerChunk) {
      for (auto& run : SimulateInParallel(variant.scenario, seed, first,
                                          std::min(kRunsPerChunk, runs - first), threads)) {
        if (!run.ok()) return run.status();
        AddCurve(run->curve, static_cast<double>(results.size() + 1), curve, errors);
        results.push_back(std::move(run->result));
        results.back().set_policy(variant.label);
      }
    }
    for (CurvePoint& point : errors) {
      for (const auto figure : kCurveFigures) point.*figure = StandardError(point.*figure, runs);
    }
    *study.simulation.add_summaries() = Summarize(results);
    study.simulation.mutable_runs()->Add(results.begin(), results.end());
  }
  return study;
}

}  // namespace banditd
