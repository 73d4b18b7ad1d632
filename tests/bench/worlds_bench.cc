// Measures the default policy's regret, and the calibration of its reports, on random worlds.
//
// Usage: worlds_bench [WORLDS [RUNS [SEED]]]
//        worlds_bench show INDEX [SEED]
// RUNS is for each world. `show` prints one world as a scenario for `banditctl simulate`.
#include <algorithm>
#include <cmath>
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "server/base/to_json.h"
#include "tests/bench/random_worlds.h"
#include "tests/bench/world_measures.h"

namespace banditd {
namespace {

constexpr size_t kWorstWorlds = 10;

void PrintRegret(const std::map<std::string, Measures>& pools) {
  std::cout << absl::StrFormat("%-22s %6s %14s %14s\n", "regret, geometric mean", "worlds",
                               "/ epsilon 0.1", "/ equal split");
  for (const auto& [kind, pool] : pools) {
    if (pool.log_over_epsilon.count == 0) continue;
    std::cout << absl::StrFormat("%-22s %6d %14.3f %14.3f\n", kind, pool.log_over_epsilon.count,
                                 std::exp(pool.log_over_epsilon.value()),
                                 std::exp(pool.log_over_equal_split.value()));
  }
}

void PrintWorst(std::vector<MeasuredWorld> worlds) {
  std::erase_if(worlds, [](const MeasuredWorld& world) { return !world.recheck; });
  std::ranges::sort(worlds, std::greater(), &MeasuredWorld::recheck);
  std::cout << absl::StrFormat("\nthe worst of %d worlds that were run again\n%5s %14s  kinds\n",
                               worlds.size(), "world", "/ equal split");
  worlds.resize(std::min(worlds.size(), kWorstWorlds));
  for (const MeasuredWorld& world : worlds) {
    const auto [ratio, error] = world.recheck.value_or(Recheck());
    std::cout << absl::StrFormat("%5d %7.2f ± %4.2f  %s\n", world.index, ratio, error,
                                 absl::StrJoin(world.kinds, ", "));
  }
}

std::string Show(const RunningMean& share) {
  return share.count == 0 ? "-" : absl::StrFormat("%.1f%% (%4d)", 100 * share.value(), share.count);
}

void PrintCalibration(const std::map<std::string, Measures>& pools) {
  std::cout << absl::StrFormat(
      "\n%-22s %14s %14s %14s %10s %8s %15s %14s\n", "calibration (trials)", "arms covered",
      "leader covered", "gain covered", "gain error", "absolute", "best, 0.9-0.99", "best, 0.99-1");
  for (const auto& [kind, pool] : pools) {
    std::cout << absl::StrFormat("%-22s %14s %14s %14s %+9.1f%% %7.1f%% %15s %14s\n", kind,
                                 Show(pool.arm_coverage), Show(pool.leader_coverage),
                                 Show(pool.gain_coverage), 100 * pool.gain_error.value(),
                                 100 * pool.absolute_gain_error.value(),
                                 Show(pool.best_when_likely), Show(pool.best_when_sure));
  }
}

}  // namespace
}  // namespace banditd

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  banditd::MeasureOptions options;
  if (arguments.size() > 2) options.seed = std::stoull(arguments[2]);
  if (arguments.size() > 1 && arguments[0] == "show") {
    std::cout << banditd::ToJson(
        banditd::RandomWorld(options.seed, std::stoi(arguments[1])).scenario.spec, true);
    return 0;
  }
  if (!arguments.empty()) options.worlds = std::stoi(arguments[0]);
  if (arguments.size() > 1) options.runs = std::stoi(arguments[1]);
  if (options.worlds < 1 || options.runs < 1) {
    std::cerr << "WORLDS and RUNS must be at least 1\n";
    return 2;
  }
  const std::vector<banditd::MeasuredWorld> worlds = banditd::MeasureWorlds(options);
  const auto pools = banditd::PoolByKind(worlds);
  banditd::PrintRegret(pools);
  banditd::PrintWorst(worlds);
  banditd::PrintCalibration(pools);
}
