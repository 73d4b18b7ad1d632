// Measures regret with no prior, and with a right, a stale and a reversed one.
//
// Usage: priors_bench [RUNS [SEED]]
#include <iostream>

#include "absl/strings/str_format.h"
#include "tests/bench/prior_cases.h"

int main(int argc, char** argv) try {
  using enum banditd::PriorKind;
  const int runs = argc > 1 ? std::stoi(argv[1]) : 200;
  const uint64_t seed = argc > 2 ? std::stoull(argv[2]) : 1;
  std::cout << absl::StrFormat("%-12s %4s %8s %8s %8s %8s %12s\n", "policy", "arms", "none",
                               "right", "stale", "reversed", "equal split");
  for (const auto& [name, policy] :
       {std::pair("thompson", "thompson"),
        std::pair("epsilon 0.1", "{epsilon_greedy: {constant: 0.1}}")}) {
    for (const int arms : {2, 10, 50}) {
      std::cout << absl::StrFormat("%-12s %4d", name, arms);
      banditd::PriorRegret mean;
      for (const banditd::PriorKind kind : {kNone, kRight, kStale, kReversed}) {
        mean = MeasurePrior(kind, arms, policy, runs, seed);
        std::cout << absl::StrFormat(" %8.1f", mean.regret);
      }
      std::cout << absl::StrFormat(" %12.1f\n", mean.equal_split) << std::flush;
    }
  }
} catch (const std::exception& error) {
  std::cerr << "priors_bench: " << error.what() << "\n";
  return 1;
}
