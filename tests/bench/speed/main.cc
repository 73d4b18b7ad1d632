// Measures the speed of every path that users call, and of its peer. Servers run on core 0, and the
// load on core 1.
//
// Usage: [BASELINE=ANOTHER_BANDITD] speed_bench [SECTION...]
#include <algorithm>
#include <iostream>

#include "tests/bench/speed/figures.h"
#include "tests/bench/speed/sections.h"

int main(int argc, char** argv) try {
  namespace bench = banditd::bench;
  const std::vector<std::pair<std::string, void (*)()>> sections{
      {"batches", bench::Batches},     {"library", bench::Library},
      {"unary", bench::Unary},         {"http", bench::Http},
      {"rewards", bench::Rewards},     {"engine", bench::EngineAlone},
      {"busy", bench::Busy},           {"idle", bench::Idle},
      {"targeting", bench::Targeting}, {"contexts", bench::Contexts},
      {"settings", bench::Settings},   {"campaigns", bench::Campaigns},
      {"reports", bench::Reports},     {"operating", bench::Operating},
      {"offline", bench::Offline},     {"neighbours", bench::Neighbours},
      {"floods", bench::Floods},       {"overload", bench::Overload},
      {"soak", bench::CampaignSoak}};
  std::vector<void (*)()> chosen;
  std::string names;
  for (const auto& [name, run] : sections) {
    names += " " + name;
    if (argc == 1 ? name != "overload" && name != "soak"
                  : std::count(argv + 1, argv + argc, name) > 0)
      chosen.push_back(run);
  }
  bench::Require(std::ssize(chosen) >= argc - 1, "each argument is one of" + names);

  bench::PinThisThread(1);  // Its threads and children inherit this.
  const double seconds = bench::Seconds([&] {
    for (const auto run : chosen) run();
  });
  std::cout << "\nThat took " << static_cast<int>(seconds) << " s.\n";
} catch (const std::exception& error) {
  std::cerr << "speed_bench: " << error.what() << "\n";
  return 1;
}
