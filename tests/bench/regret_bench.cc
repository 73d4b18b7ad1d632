// Measures the default policy's regret (expected clicks lost to exploring), and that of the
// textbook policies on the same worlds.
//
// Usage: regret_bench [standard|other|traffic] [RUNS [SEED [CSV]]]
// Without a table's name it prints all three.
// RUNS is for the smallest worlds; larger ones get fewer. CSV holds real tests, as for arms_csv.
#include <cmath>
#include <future>
#include <iostream>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/files/message_file.h"
#include "client/sim/study.h"
#include "tests/bench/baselines.h"
#include "tests/bench/traffic_cases.h"

namespace banditd {
namespace {

struct Case {
  std::string name;
  int64_t decisions;
  // The inside of the world's braces, and any other keys of the scenario.
  std::string world;
  std::string more;
};

std::string Drawn(int arms, double ctr = 0.005, double spread = 0.3, const std::string& more = "") {
  return absl::StrCat("random_arms: {count: ", arms, ", ctr: ", ctr, ", spread: ", spread, more,
                      "}");
}

std::vector<Case> StandardCases(const std::string& csv) {
  std::vector<Case> cases{
      {"pair", 100'000, "arms: [{name: A, ctr: 0.005}, {name: B, ctr: 0.007}]"},
      {"four", 200'000,
       "arms: [{name: A, ctr: 0.005}, {name: B, ctr: 0.007}, {name: C, ctr: 0.009}, {name: D, ctr: "
       "0.011}]"},
      {"ten", 500'000, Drawn(10)},
      {"hundred", 1'000'000, Drawn(100)},
      {"ten, late clicks", 500'000, Drawn(10) + ", click_delay_mean: 8640s"},
      {"ten, swinging", 500'000, Drawn(10) + ", base_rate_swing: {amplitude: 0.6, period: 8h}"},
      {"ten, best halves", 2'000'000,
       Drawn(10) + ", changes: [{at: 0.5, best: true, factor: 0.5}]"}};
  if (!csv.empty()) cases.push_back({"real tests", 100'000, absl::StrCat("arms_csv: '", csv, "'")});
  return cases;
}

std::vector<Case> OtherCases() {
  const std::string wears = ", changes: [{at: 0.4, best: true, factor: 0.6}]";
  return {{"ten at 0.05%", 2'000'000, Drawn(10, 0.0005)},
          {"ten at 30%", 20'000, Drawn(10, 0.3, 0.15)},
          {"five close, long", 2'000'000, Drawn(5, 0.02, 0.05)},
          {"twenty far apart", 200'000, Drawn(20, 0.005, 1)},
          {"pair, long", 2'000'000, "arms: [{name: A, ctr: 0.01}, {name: B, ctr: 0.012}]"},
          {"late, in a second", 500'000, Drawn(10) + ", click_delay_mean: 100ms", "duration: 1s"},
          {"a month of swings", 2'000'000,
           Drawn(10) + ", click_delay_mean: 1h, base_rate_swing: {amplitude: 0.5, period: 24h}",
           "duration: 30d"},
          {"late, swinging, wearing", 1'000'000,
           Drawn(6, 0.01) +
               ", click_delay_mean: 20m, base_rate_swing: {amplitude: 0.4, period: 12h}" + wears},
          {"campaign of 300", 10'000'000,
           Drawn(300, 0.005, 0.3, ", replace_every: 24h, replace_share: 0.1"), "duration: 30d"}};
}

Scenario Parse(const std::string& yaml) {
  sim::Scenario spec;
  const absl::Status parsed = ParseMessage(yaml, spec);
  return (parsed.ok() ? Scenario::From(spec, "") : parsed).value();
}

int RunsFor(const Scenario& scenario, int max_runs) {
  const auto decisions = static_cast<double>(scenario.spec.decisions());
  return std::max(2, static_cast<int>(max_runs * std::min(1.0, 1e5 / decisions)));
}

sim::Simulation::Summary Measure(Baseline baseline, const Scenario& scenario, int runs,
                                 uint64_t seed) {
  std::vector<sim::Simulation::Run> results;
  results.reserve(runs);
  for (int run = 0; run < runs; ++run)
    results.push_back(RunBaseline(baseline, scenario, seed, run));
  return Summarize(results);
}

std::string Show(const sim::Simulation::Summary& summary) {
  return absl::StrFormat("%7.1f ±%5.1f (%5.0f)", summary.regret(), summary.regret_error(),
                         summary.regret_p95());
}

void Compare(const std::vector<Case>& cases, int max_runs, uint64_t seed) {
  std::cout << absl::StrFormat("%-24s %5s  %-22s %-22s %-22s ratio\n", "regret ±error (p95)",
                               "runs", "epsilon 0.1", "textbook Thompson", "banditd");
  double log_ratios = 0;
  for (const Case& test : cases) {
    const Scenario scenario = Parse(
        absl::StrCat("decisions: ", test.decisions, "\nworld: {", test.world, "}\n", test.more));
    const int runs = RunsFor(scenario, max_runs);

    auto thompson = std::async(std::launch::async, Measure, Baseline::kThompson,
                               std::cref(scenario), runs, seed);
    const auto greedy = Measure(Baseline::kEpsilonGreedy, scenario, runs, seed);
    const auto ours =
        Study::Simulate({{"", scenario}}, runs, seed, 2).value().simulation.summaries(0);
    const auto textbook = thompson.get();
    log_ratios += std::log(ours.regret() / textbook.regret());
    std::cout << absl::StrFormat("%-24s %5d %s %s %s  %.2f", test.name, runs, Show(greedy),
                                 Show(textbook), Show(ours), ours.regret() / textbook.regret())
              << '\n'
              << std::flush;
  }
  std::cout << absl::StrFormat("geometric mean of the ratios: %.3f\n\n",
                               std::exp(log_ratios / static_cast<double>(cases.size())));
}

void CompareOnTraffic(int max_runs, uint64_t seed) {
  std::cout << absl::StrFormat("%-24s %5s %11s  %-22s %-22s %s\n", "regret ±error (p95)", "runs",
                               "equal split", "epsilon 0.1", "banditd", "textbook Thompson");
  for (const TrafficCase& test : TrafficCases()) {
    const Scenario scenario = Parse("{" + test.scenario + "}");
    const int runs = RunsFor(scenario, max_runs);
    const sim::Simulation ours =
        Study::Simulate({{"", scenario}}, runs, seed, 2).value().simulation;
    double equal_split = 0;
    for (const sim::Simulation::Run& run : ours.runs())
      equal_split += run.equal_split_regret() / runs;
    std::cout << absl::StrFormat("%-24s %5d %11.1f %s %s", test.name, runs, equal_split,
                                 Show(Measure(Baseline::kEpsilonGreedy, scenario, runs, seed)),
                                 Show(ours.summaries(0)));
    if (test.name == "long pair")
      std::cout << ' ' << Show(Measure(Baseline::kThompson, scenario, runs, seed));
    std::cout << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace banditd

int main(int argc, char** argv) {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  std::set<std::string> tables{"standard", "other", "traffic"};
  if (!arguments.empty() && tables.contains(arguments[0])) {
    tables = {arguments[0]};
    arguments.erase(arguments.begin());
  }
  const int runs = arguments.empty() ? 2000 : std::stoi(arguments[0]);
  const uint64_t seed = arguments.size() > 1 ? std::stoull(arguments[1]) : 1;
  if (tables.contains("standard"))
    banditd::Compare(banditd::StandardCases(arguments.size() > 2 ? arguments[2] : ""), runs, seed);
  if (tables.contains("other")) banditd::Compare(banditd::OtherCases(), runs, seed);
  if (tables.contains("traffic")) banditd::CompareOnTraffic(runs, seed);
}
