// Measures budgets of spend, pacing, what random campaigns earn, and the regret of slots.
//
// Usage: budgets_bench [spend|pacing|campaigns|slots] [RUNS [SEED]]
#include <iostream>
#include <numeric>

#include "absl/strings/str_format.h"
#include "client/sim/parallel_for.h"
#include "client/sim/percentile.h"
#include "tests/bench/random_campaigns.h"
#include "tests/bench/slate_cases.h"

namespace banditd {
namespace {

template <typename Measure>
auto Runs(int runs, Measure measure) {
  std::vector<decltype(measure(0))> results(runs);
  ParallelFor(runs, 2, [&](int run) { results[run] = measure(run); });
  return results;
}

template <typename Results, typename Figure>
double Mean(const Results& results, Figure figure) {
  double sum = 0;
  for (const auto& result : results) sum += std::invoke(figure, result);
  return sum / static_cast<double>(results.size());
}

void Spend(int runs, uint64_t seed) {
  std::cout << absl::StrFormat("%-32s %8s %8s %8s\n", "spend over its limit", "p5", "median",
                               "p95");
  for (const BudgetCase& test : SpendCases()) {
    const std::vector<double> shares = MeasureSpend(test, runs, seed);
    std::cout << absl::StrFormat("%-32s %8.3f %8.3f %8.3f\n", test.name, Percentile(shares, 0.05),
                                 Percentile(shares, 0.5), Percentile(shares, 0.95))
              << std::flush;
  }
}

void Pace(int runs, uint64_t seed) {
  std::cout << absl::StrFormat("%-32s %14s %16s\n", "pacing, the worst run", "from the line",
                               "least delivered");
  for (const BudgetCase& test : PacingCases()) {
    const auto results = Runs(runs, [&](int run) { return MeasurePacing(test, seed, run); });
    std::cout << absl::StrFormat(
                     "%-32s %13.1f%% %15.1f%%\n", test.name,
                     100 * std::ranges::max(results, {}, &Pacing::deviation).deviation,
                     100 * std::ranges::min(results, {}, &Pacing::least_delivered).least_delivered)
              << std::flush;
  }
  for (const UpsetCase& test : UpsetCases()) {
    const auto ranges = Runs(runs, [&](int run) { return MeasureUpset(test, seed, run); });
    std::cout << absl::StrFormat(
                     "after %s, an hour delivers %.2f to %.2f of its share\n", test.name,
                     std::ranges::min(ranges).first,
                     std::ranges::max(ranges, {}, &std::pair<double, double>::second).second)
              << std::flush;
  }
}

void Campaigns(int runs, uint64_t seed) {
  std::cout << absl::StrFormat("%-10s %10s %10s %12s %12s\n", "requests", "earned", "worst",
                               "throttling", "least goal");
  for (const int64_t requests : {100'000, 500'000}) {
    const auto results = Runs(runs, [&](int run) { return MeasureCampaign(seed, run, requests); });
    std::cout << absl::StrFormat(
                     "%-10d %10.3f %10.3f %12.3f %11.1f%%\n", requests,
                     Mean(results, &CampaignResult::earned),
                     std::ranges::min(results, {}, &CampaignResult::earned).earned,
                     Mean(results, &CampaignResult::throttled),
                     100 * std::ranges::min(results, {}, &CampaignResult::least_goal).least_goal)
              << std::flush;
  }
}

void Slots(int runs, uint64_t seed) {
  using Run = sim::Simulation::Run;
  std::cout << absl::StrFormat("%-10s %10s %14s %14s\n", "arms", "regret", "a call each",
                               "random slate");
  for (const int arms : {5, 10, 30}) {
    const Scenario scenario = SlateScenario(arms, 100'000);
    const sim::Simulation slates = SimulateRuns(scenario, runs, seed);
    const auto calls =
        Runs(runs, [&](int run) { return RegretOfACallForEachSlot(scenario, seed, run); });
    std::cout << absl::StrFormat("%-10d %10.0f %14.0f %14.0f\n", arms,
                                 Mean(slates.runs(), &Run::regret), Mean(calls, std::identity()),
                                 Mean(slates.runs(), &Run::equal_split_regret))
              << std::flush;
  }
}

}  // namespace
}  // namespace banditd

int main(int argc, char** argv) try {
  const std::string only = argc > 1 ? argv[1] : "";
  const int runs = argc > 2 ? std::stoi(argv[2]) : 40;
  const uint64_t seed = argc > 3 ? std::stoull(argv[3]) : 1;
  for (const auto& [name, measure] :
       {std::pair("spend", &banditd::Spend), std::pair("pacing", &banditd::Pace),
        std::pair("campaigns", &banditd::Campaigns), std::pair("slots", &banditd::Slots)}) {
    if (only.empty() || only == name) measure(runs, seed);
  }
} catch (const std::exception& error) {
  std::cerr << "budgets_bench: " << error.what() << "\n";
  return 1;
}
