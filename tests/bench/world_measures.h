// Measures the default policy's regret, and the calibration of its reports, on random worlds.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/sim/scenario.pb.h"

namespace banditd {

// A mean of values, or the share of trials that succeeded. It is NaN while it has none.
struct RunningMean {
  void Add(double value) {
    sum += value;
    ++count;
  }
  void AddTrial(bool success) { Add(success ? 1 : 0); }
  double value() const { return sum / count; }

  double sum = 0;
  int count = 0;
};

struct Measures {
  Measures& operator+=(const Measures& other);

  // The logarithm of a world's mean regret over that of textbook epsilon 0.1, and of an equal
  // split. Worlds in which no choice matters are left out.
  RunningMean log_over_epsilon;
  RunningMean log_over_equal_split;
  // Whether a 95% interval holds the truth: each active arm's, that of the arm with the highest
  // probability_best, and the gain's.
  RunningMean arm_coverage;
  RunningMean leader_coverage;
  RunningMean gain_coverage;
  // (reported gain - true gain) / |reward_sum|, and its absolute value.
  RunningMean gain_error;
  RunningMean absolute_gain_error;
  // Whether an arm with a probability_best in [0.9, 0.99), or from 0.99, is the best. Worlds with
  // no one best arm are left out.
  RunningMean best_when_likely;
  RunningMean best_when_sure;
};

// A world's mean regret over an equal split's in further runs, with its standard error.
struct Recheck {
  double ratio = 0;
  double error = 0;

  auto operator<=>(const Recheck&) const = default;
};

struct MeasuredWorld {
  int index = 0;
  std::vector<std::string> kinds;
  sim::Simulation::Summary summary;
  double epsilon_regret = 0;
  double equal_split_regret = 0;
  Measures measures;
  // Set if the regret came near an equal split's.
  std::optional<Recheck> recheck;
};

struct MeasureOptions {
  int worlds = 500;
  // Of each world.
  int runs = 1;
  // The further runs of a world that needs a Recheck.
  int rechecks = 20;
  uint64_t seed = 1;
  int threads = 2;
};

// Measures RandomWorld(seed, i) for each i below `worlds`. The result does not depend on `threads`.
std::vector<MeasuredWorld> MeasureWorlds(const MeasureOptions& options);

// Pools the measures of the worlds of each kind, and those of every world under "all".
std::map<std::string, Measures> PoolByKind(const std::vector<MeasuredWorld>& worlds);

}  // namespace banditd
