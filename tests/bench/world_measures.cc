#include "tests/bench/world_measures.h"

#include <algorithm>
#include <cmath>

#include "client/sim/parallel_for.h"
#include "client/sim/study.h"
#include "tests/bench/baselines.h"
#include "tests/bench/random_worlds.h"

namespace banditd {
namespace {

// An equal split's regret below this is rounding error.
constexpr double kMinEqualSplitRegret = 1e-6;
// A regret counts as at least this share of an equal split's, so that a lucky run with none does
// not decide a geometric mean.
constexpr double kMinRegretShare = 1e-3;
// A world whose regret passes this share of an equal split's is run again.
constexpr double kSuspectShare = 0.7;

void AddCoverage(const ReportAndTruth& ending, Measures& measures) {
  const auto& arms = ending.report.arms();
  const auto leader = std::ranges::max_element(arms, {}, &v1::ArmReport::probability_best);
  for (const v1::ArmReport& arm : arms) {
    const auto mean = ending.truth.mean_rewards.find(arm.name());
    if (!arm.has_estimate() || mean == ending.truth.mean_rewards.end()) continue;
    const bool covered =
        arm.estimate().low() <= mean->second && mean->second <= arm.estimate().high();
    measures.arm_coverage.AddTrial(covered);
    if (&arm == &*leader) measures.leader_coverage.AddTrial(covered);
  }
}

void AddGain(const ReportAndTruth& ending, Measures& measures) {
  const v1::Report& report = ending.report;
  const double gain = ending.truth.gain_over_equal_split;
  if (report.has_gain_low() && report.has_gain_high())
    measures.gain_coverage.AddTrial(report.gain_low() <= gain && gain <= report.gain_high());
  if (report.reward_sum() == 0 || !report.has_gain_low()) return;
  const double error = (report.gain_over_equal_split() - gain) / std::abs(report.reward_sum());
  measures.gain_error.Add(error);
  measures.absolute_gain_error.Add(std::abs(error));
}

void AddProbabilityBest(const ReportAndTruth& ending, Measures& measures) {
  if (!ending.truth.best_arm) return;
  for (const v1::ArmReport& arm : ending.report.arms()) {
    if (arm.probability_best() < 0.9) continue;
    RunningMean& bin =
        arm.probability_best() < 0.99 ? measures.best_when_likely : measures.best_when_sure;
    bin.AddTrial(arm.name() == ending.truth.best_arm);
  }
}

void AddRegret(MeasuredWorld& world) {
  if (world.equal_split_regret < kMinEqualSplitRegret) return;
  const double min_regret = kMinRegretShare * world.equal_split_regret;
  const double regret = std::max(world.summary.regret(), min_regret);
  world.measures.log_over_epsilon.Add(
      std::log(regret / std::max(world.epsilon_regret, min_regret)));
  world.measures.log_over_equal_split.Add(std::log(regret / world.equal_split_regret));
}

// The first runs picked the world out, so only later ones give an unbiased figure.
Recheck RunAgain(const Scenario& scenario, uint64_t seed, const MeasureOptions& options) {
  std::vector<sim::Simulation::Run> results;
  double equal_split = 0;
  for (int run = options.runs; run < options.runs + options.rechecks; ++run) {
    results.push_back(Simulate(scenario, seed, run).value().result);
    equal_split += results.back().equal_split_regret() / options.rechecks;
  }
  const sim::Simulation::Summary summary = Summarize(results);
  return {summary.regret() / equal_split, summary.regret_error() / equal_split};
}

MeasuredWorld MeasureWorld(const MeasureOptions& options, int index) {
  const DrawnWorld drawn = RandomWorld(options.seed, index);
  const bool has_one_best = std::ranges::none_of(drawn.kinds, [](const std::string& kind) {
    return kind == kIdenticalArms || kind == kRealFeature;
  });
  MeasuredWorld world{.index = index, .kinds = drawn.kinds};
  // Each world has its own seed, so that no two share a random stream.
  const uint64_t seed = SeededRandom(options.seed, index, 4)();
  std::vector<sim::Simulation::Run> results;
  for (int run = 0; run < options.runs; ++run) {
    const SimulatedRun ours =
        Simulate(drawn.scenario, seed, run, {.with_report = true, .with_truth = true}).value();
    results.push_back(ours.result);
    world.equal_split_regret += ours.result.equal_split_regret() / options.runs;
    world.epsilon_regret +=
        RunBaseline(Baseline::kEpsilonGreedy, drawn.scenario, seed, run).regret() / options.runs;
    if (!ours.ending) continue;
    AddCoverage(*ours.ending, world.measures);
    AddGain(*ours.ending, world.measures);
    if (has_one_best) AddProbabilityBest(*ours.ending, world.measures);
  }
  world.summary = Summarize(results);
  AddRegret(world);
  if (std::exp(world.measures.log_over_equal_split.value()) > kSuspectShare)
    world.recheck = RunAgain(drawn.scenario, seed, options);
  return world;
}

}  // namespace

Measures& Measures::operator+=(const Measures& other) {
  for (const auto mean :
       {&Measures::log_over_epsilon, &Measures::log_over_equal_split, &Measures::arm_coverage,
        &Measures::leader_coverage, &Measures::gain_coverage, &Measures::gain_error,
        &Measures::absolute_gain_error, &Measures::best_when_likely, &Measures::best_when_sure}) {
    (this->*mean).sum += (other.*mean).sum;
    (this->*mean).count += (other.*mean).count;
  }
  return *this;
}

std::vector<MeasuredWorld> MeasureWorlds(const MeasureOptions& options) {
  std::vector<MeasuredWorld> worlds(options.worlds);
  ParallelFor(options.worlds, options.threads,
              [&](int index) { worlds[index] = MeasureWorld(options, index); });
  return worlds;
}

std::map<std::string, Measures> PoolByKind(const std::vector<MeasuredWorld>& worlds) {
  std::map<std::string, Measures> pools;
  for (const MeasuredWorld& world : worlds) {
    pools["all"] += world.measures;
    for (const std::string& kind : world.kinds) pools[kind] += world.measures;
  }
  return pools;
}

}  // namespace banditd
