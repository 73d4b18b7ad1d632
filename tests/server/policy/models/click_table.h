// Synthetic clicks by period and arm, for the tests of the rate model and of change points.
#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "server/base/random.h"
#include "server/policy/models/observations.h"

namespace banditd {

struct ClickTable {
  using ByPeriodAndArm = std::function<double(int period, int arm)>;

  // Draws Poisson clicks with mean exposure * rate.
  static ClickTable Draw(int periods, int arms, uint64_t seed, const ByPeriodAndArm& exposure,
                         const ByPeriodAndArm& rate) {
    Random random(seed);
    ClickTable table{periods, arms};
    for (int p = 0; p < periods; ++p) {
      table.exposure.emplace_back(arms);
      table.clicks.emplace_back(arms);
      for (int arm = 0; arm < arms; ++arm) {
        const double mean = (table.exposure[p][arm] = exposure(p, arm)) * rate(p, arm);
        if (mean > 0) table.clicks[p][arm] = std::poisson_distribution(mean)(random);
      }
    }
    return table;
  }

  // `dispersion` is the ratio of the clicks' variance to their mean.
  Observations ToObservations(double dispersion = 1) const {
    Observations observations{.scale = {.weights = std::vector<double>(arms, 1 / dispersion)}};
    for (int p = 0; p < periods; ++p) {
      for (int arm = 0; arm < arms; ++arm) {
        if (exposure[p][arm] > 0)
          observations.cells.push_back(
              {arm, exposure[p][arm] / dispersion, clicks[p][arm] / dispersion});
      }
      observations.ends.push_back({observations.cells.size()});
    }
    return observations;
  }

  std::vector<int> AllArms() const {
    std::vector<int> all(arms);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  int periods;
  int arms;
  // These are indexed by [period][arm].
  std::vector<std::vector<double>> exposure;
  std::vector<std::vector<double>> clicks;
};

}  // namespace banditd
