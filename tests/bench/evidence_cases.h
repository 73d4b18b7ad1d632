#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/sim/scenario.pb.h"

namespace banditd {

struct EvidenceCase {
  std::string name;
  // A scenario in YAML, under the evidence rule's defaults.
  std::string scenario;
};

// Worlds chosen to make the evidence rule err. In most, the rival is just outside the tolerance.
inline std::vector<EvidenceCase> EvidenceCases() {
  const auto scenario = [](const char* size, const std::string& world) {
    return absl::StrCat("{experiment: {stopping: evidence}, ", size, ", world: {", world, "}}");
  };
  const std::string close = "arms: [{name: rival, ctr: 0.0949}, {name: best, ctr: 0.1}";
  std::string ten = close;
  for (int i = 0; i < 8; ++i) absl::StrAppend(&ten, ", {name: other", i, ", ctr: 0.0949}");
  return {
      {"pair",
       scenario("decisions: 150000", "arms: [{name: A, ctr: 0.005}, {name: B, ctr: 0.007}]")},
      {"close rival", scenario("decisions: 100000", close + "]")},
      {"close, swinging, late",
       scenario("decisions: 100000",
                close + "], click_delay_mean: 10m, base_rate_swing: {amplitude: 0.6, period: 8h}")},
      {"ten close arms", scenario("decisions: 300000", ten + "]")},
      {"varying eligibility", scenario("decisions: 100000",
                                       "arms: [{name: rival, ctr: 0.0949, eligible: 0.9}, {name: "
                                       "best, ctr: 0.1, eligible: 0.4}, "
                                       "{name: other, ctr: 0.09, eligible: 0.6}], base_rate_swing: "
                                       "{amplitude: 0.6, period: 8h}")},
      {"unequal delays, clear gap",
       scenario("decisions: 100000, duration: 1h",
                "arms: [{name: rival, ctr: 0.05, click_delay_mean: 2m}, {name: best, ctr: 0.07, "
                "click_delay_mean: 4m}]")},
      {"unequal delays, close",
       scenario("decisions: 400000, duration: 1h",
                "arms: [{name: rival, ctr: 0.0949, click_delay_mean: 2m}, {name: "
                "best, ctr: 0.1, click_delay_mean: 4m}]")},
      {"unequal delays, 200,000/s",
       scenario("decisions: 3000000, duration: 15s",
                "arms: [{name: rival, ctr: 0.0066, click_delay_mean: 2m}, {name: best, ctr: 0.007, "
                "click_delay_mean: 4m}]")}};
}

inline double ShareOfWrongWinners(const sim::Simulation& simulation) {
  const auto wrong = std::ranges::count_if(simulation.runs(), [](const sim::Simulation::Run& run) {
    return run.has_winner() && run.winner_quality() < 0.95;
  });
  return static_cast<double>(wrong) / simulation.runs_size();
}

}  // namespace banditd
