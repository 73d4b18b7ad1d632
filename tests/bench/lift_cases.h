#pragma once

#include <cmath>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include "client/sim/distributions.h"
#include "server/policy/models/lift.h"

namespace banditd {

// Traffic whose lift is read 1,000 times. Only rewarded decisions are drawn, since only they enter
// the lift.
struct LiftCase {
  std::string name;
  v1::Reward::Kind kind = v1::Reward::CLICK;
  // The expected number of rewards in a run, were there no lift.
  double rewards = 20'000;
  // The run is split equally among these shares.
  std::vector<double> shares{0.1};
  // The amplitude of seven swings of the base rate.
  double swing = 0;
  // The mean delay, in reads.
  double delay = 0;
  // Values are log-normal with this spread, and this share of them is 200 times as large.
  double spread = 0;
  double large = 0;
};

inline std::vector<LiftCase> LiftCases() {
  constexpr auto kRevenue = v1::Reward::REVENUE;
  return {
      {.name = "clicks"},
      {.name = "few clicks", .rewards = 1000},
      {.name = "half held out", .shares = {0.5}},
      {.name = "1% held out", .shares = {0.01}},
      {.name = "90% held out", .shares = {0.9}},
      {.name = "late clicks", .delay = 100},
      {.name = "swinging base rate", .swing = 0.8},
      {.name = "edited share", .shares = {0.5, 0.02, 0.2, 0.9}, .swing = 0.8},
      {.name = "rare large sales", .kind = kRevenue, .spread = 0.5, .large = 0.002},
      {.name = "log-normal sales", .kind = kRevenue, .spread = 2},
      {"all at once", kRevenue, 20'000, {0.5, 0.02, 0.2}, 0.8, 100, 1, 0.002},
      {"scores", v1::Reward::SCORE, 20'000, {0.5, 0.02, 0.2}, 0.8, 100, 0.5},
  };
}

struct LiftRun {
  // Whether any interval left out the true lift, and whether the last one left out zero.
  bool ever_wrong = false;
  bool shown = false;
};

inline LiftRun RunLiftCase(const LiftCase& test, double true_lift, Random& random) {
  constexpr int kReads = 1000;
  const bool is_score = test.kind == v1::Reward::SCORE;
  std::vector<SumMap<bool, LiftSums>> arriving(kReads);
  SumMap<bool, LiftSums> sums;
  LiftRun run;
  for (int read = 0; read < kReads; ++read) {
    const double share = test.shares[read * test.shares.size() / kReads];
    const double rate =
        test.rewards / kReads * (1 + test.swing * std::sin(14 * std::numbers::pi * read / kReads));
    for (const bool held_out : {false, true}) {
      const double factor = held_out ? 1 : 1 + true_lift;
      const double expected = rate * (held_out ? share : 1 - share) * (is_score ? 1 : factor);
      for (int left = std::poisson_distribution(expected)(random); left > 0; --left) {
        const double value = LogNormalNoise(test.spread, random) *
                             (Uniform(random) < test.large ? 200 : 1) * (is_score ? factor : 1);
        const Millis arrival = read + DelayDistribution{test.delay}.Draw(random);
        if (arrival < kReads)
          arriving[arrival][held_out] += LiftSums::Of(share, held_out, value, 1 + read, 1);
      }
    }
    sums += arriving[read];
    const auto [estimate, direction, time_needed] = Lift::Of(test.kind, sums);
    run.ever_wrong |= direction < 0 || (direction > 0 && true_lift == 0);
    run.ever_wrong |= estimate && (estimate->low > true_lift || estimate->high < true_lift);
    run.shown = direction > 0;
  }
  return run;
}

}  // namespace banditd
