// Measures how often the lift's interval is ever wrong in 1,000 reads, and how often it shows a
// true lift of 20% by the end.
//
// Usage: lift_bench [RUNS [SEED]]
#include <iostream>

#include "absl/strings/str_format.h"
#include "tests/bench/lift_cases.h"

int main(int argc, char** argv) try {
  const int runs = argc > 1 ? std::stoi(argv[1]) : 2000;
  banditd::Random random(argc > 2 ? std::stoull(argv[2]) : 1);
  std::cout << absl::StrFormat("%-20s %14s %14s %14s\n", "traffic", "wrong at 0", "wrong at 20%",
                               "shown at 20%");
  for (const banditd::LiftCase& test : banditd::LiftCases()) {
    double wrong_at_zero = 0;
    double wrong = 0;
    double shown = 0;
    for (int i = 0; i < runs; ++i) {
      wrong_at_zero += RunLiftCase(test, 0, random).ever_wrong ? 1 : 0;
      const banditd::LiftRun run = RunLiftCase(test, 0.2, random);
      wrong += run.ever_wrong ? 1 : 0;
      shown += run.shown ? 1 : 0;
    }
    std::cout << absl::StrFormat("%-20s %13.1f%% %13.1f%% %13.1f%%\n", test.name,
                                 100 * wrong_at_zero / runs, 100 * wrong / runs, 100 * shown / runs)
              << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << "lift_bench: " << error.what() << "\n";
  return 1;
}
