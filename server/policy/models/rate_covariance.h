#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "server/policy/statistics/sums.h"

namespace banditd {

// The Laplace approximation to the posterior covariance of the series' log rates. It is dense among
// the best measured series, the core, and takes each of the rest as independent.
struct RateCovariance {
  static constexpr int kNotInCore = -1;

  // Returns the variance of the difference between two log rates.
  double Contrast(int a, int b) const;
  // Returns the variance of the sum of the log rates, each times its weight.
  double Variance(const SumMap<int, double>& weights) const;
  bool InCore(int series) const { return !rows.empty() && rows[series] != kNotInCore; }

  // Thompson sampling needs independent posteriors. This sets variances of the arms' log rates that
  // keep their contrasts with the one that has the most clicks.
  void Decorrelate(std::span<const int> arms, std::span<double> variances) const;

  // By series, the diagonal of the precision matrix.
  std::vector<double> precisions;
  // By series, the variance if all its clicks were comparable and the base rates were known.
  std::vector<double> floors;
  // By series, its row in `core`. It is empty if all series are independent.
  std::vector<int> rows;
  Eigen::MatrixXd core;
};

}  // namespace banditd
