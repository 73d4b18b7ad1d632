#include "server/policy/models/linear_model.h"

#include <gtest/gtest.h>

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "server/policy/models/interaction.h"
#include "server/policy/models/rate_prior.h"
#include "server/policy/statistics/feature_space.h"
#include "tests/support/counting.h"

namespace banditd {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

struct Row {
  int arm;
  std::vector<uint16_t> context;
  double reward;
};

// Returns twice the lowest of the arms' means and of the mean of the rewards' negative parts.
double OriginOf(int arms, const std::vector<Row>& rows) {
  double lowest = 0;
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(arms);
  Eigen::ArrayXd counts = sums;
  for (const Row& row : rows) {
    lowest += std::min(row.reward, 0.0) / static_cast<double>(rows.size());
    sums[row.arm] += row.reward;
    counts[row.arm] += 1;
  }
  return 2 * std::min(lowest, (sums / counts).minCoeff());
}

// Solves the model of linear_model.h as one ridge regression on the raw rows. Its unknowns are the
// shared effects followed by each arm's deviations. Every dimension must occur in the rows.
class JointRidge {
 public:
  JointRidge(const v1::Experiment& experiment, int arms, const std::vector<Row>& rows)
      : arms_(arms),
        size_(CountDimensions(experiment)),
        origin_(OriginOf(arms, rows)),
        counts_(Eigen::ArrayXXd::Zero(arms, size_)),
        sums_(counts_) {
    // The mean of the rows is also that of the rows and the pseudo-observation, which is 1 here.
    const auto count = static_cast<double>(rows.size());
    for (const Row& row : rows) scale_ += (row.reward - origin_) / count;
    const int unknowns = size_ * (1 + arms);
    MatrixXd gram = MatrixXd::Zero(unknowns, unknowns);
    VectorXd moments = VectorXd::Zero(unknowns);
    for (const Row& row : rows) {
      for (const uint16_t d : row.context) {
        counts_(row.arm, d) += 1;
        sums_(row.arm, d) += Scaled(row);
      }
      const std::vector<int> columns = Columns(row.arm, row.context);
      for (const int i : columns) {
        moments[i] += Scaled(row);
        for (const int j : columns) gram(i, j) += 1;
      }
    }
    double squares = 1;
    for (const Row& row : rows)
      squares += std::pow(Scaled(row) - sums_(row.arm, 0) / counts_(row.arm, 0), 2);
    double variance = squares / (count + 1);

    const MatrixXd prior = PriorPrecision(experiment, variance);
    for (passes_ = 1;; ++passes_) {
      const MatrixXd precision = prior + gram / variance;
      solution_ = precision.llt().solve(moments / variance + VectorXd::Unit(unknowns, 0));
      covariances_.clear();
      double parameters = 0;
      for (int first = size_; first < unknowns; first += size_) {
        const MatrixXd own = precision.block(first, first, size_, size_);
        covariances_.emplace_back(own.llt().solve(MatrixXd::Identity(size_, size_)));
        parameters +=
            covariances_.back().cwiseProduct(gram.block(first, first, size_, size_)).sum() /
            variance;
      }
      squares = 1;
      for (const Row& row : rows)
        squares += std::pow((row.reward - Predict(row.arm, row.context).mean) / scale_, 2);
      const double residual = squares / (count + 1 - parameters);
      if (passes_ == 3 || residual > 0.7 * variance) break;
      variance = residual;
    }
  }

  Normal Predict(int arm, const std::vector<uint16_t>& context) const {
    double mean = 0;
    for (const int column : Columns(arm, context)) mean += solution_[column];
    double variance = 0;
    for (const uint16_t i : context) {
      for (const uint16_t j : context) variance += covariances_[arm](i, j);
    }
    return {origin_ + scale_ * mean, scale_ * std::sqrt(variance)};
  }

  int passes() const { return passes_; }

 private:
  double Scaled(const Row& row) const { return (row.reward - origin_) / scale_; }

  std::vector<int> Columns(int arm, const std::vector<uint16_t>& context) const {
    std::vector<int> columns(context.begin(), context.end());
    for (const uint16_t d : context) columns.push_back(size_ * (1 + arm) + d);
    return columns;
  }

  // The two empirical Bayes estimates come from the code under test, on tables built from the rows.
  MatrixXd PriorPrecision(const v1::Experiment& experiment, double variance) const {
    const int unknowns = size_ * (1 + arms_);
    MatrixXd prior = MatrixXd::Zero(unknowns, unknowns);
    std::vector<double> clicks;
    std::vector<double> exposure;
    for (int arm = 0; arm < arms_; ++arm) {
      clicks.push_back(sums_(arm, 0) / variance);
      exposure.push_back(counts_(arm, 0) / variance);
    }
    const double arm_precision = RatePrior::Estimate(clicks, exposure).clicks;
    for (int first = 0; first < unknowns; first += size_)
      prior(first, first) = first == 0 ? 1 : arm_precision;

    for (const FeatureBlock& block : LayOutFeatures(experiment)) {
      const Eigen::ArrayXXd counts = counts_.middleCols(block.first, block.size);
      const double interaction = EstimateInteractionVariance(
          counts, sums_.middleCols(block.first, block.size), variance, experiment.features_size());
      for (int i = 0; i < block.size; ++i) {
        for (int j = 0; j < block.size; ++j) {
          double unit = 1e4 * counts.col(i).sum() * counts.col(j).sum() / std::pow(counts.sum(), 2);
          const double step = std::sqrt(block.size - 1) / 2;
          const int neighbours = i == 0 || i == block.size - 1 ? 1 : 2;
          if (i == j) unit += block.is_number ? step * neighbours : 1;
          if (block.is_number && std::abs(i - j) == 1) unit -= step;
          for (int first = block.first; first < unknowns; first += size_)
            prior(first + i, first + j) = first < size_ ? unit : unit / interaction;
        }
      }
    }
    return prior;
  }

  int arms_;
  int size_;
  double origin_;
  double scale_ = 0;
  Eigen::ArrayXXd counts_;
  Eigen::ArrayXXd sums_;
  VectorXd solution_;
  std::vector<MatrixXd> covariances_;
  int passes_ = 0;
};

struct Scenario {
  int arms;
  bool has_number;
  double min_reward;
  // The size of the features' effects. The rewards' own standard deviation is 0.58.
  double effect;
};

// Fits both models to 2,000 scores, compares their predictions, and returns the reference's passes.
int ExpectSamePredictions(const Scenario& scenario) {
  v1::Experiment experiment;
  experiment.mutable_reward()->set_kind(v1::Reward::SCORE);
  experiment.mutable_reward()->set_min(scenario.min_reward);
  v1::Feature& device = *experiment.add_features();
  for (const char* category : {"phone", "tablet", "desktop"}) device.add_categories(category);
  if (scenario.has_number) experiment.add_features()->set_name("age");

  Random random(4);
  std::vector<Row> rows;
  Statistics statistics;
  for (int i = 0; i < 2000; ++i) {
    Row row{static_cast<int>(UniformIndex(random, scenario.arms)), {0}};
    row.reward = scenario.min_reward + 2 * Uniform(random) + 0.02 * row.arm;
    for (const FeatureBlock& block : LayOutFeatures(experiment)) {
      if (Uniform(random) < 0.1) continue;  // The feature is missing.
      // The levels are unequally common, so that the constraint's weights matter.
      const auto level = static_cast<int>(std::pow(Uniform(random), 1.5) * block.size);
      row.context.push_back(static_cast<uint16_t>(block.first + level));
      row.reward += scenario.effect * (1 + std::sin(row.arm + 4.0 * level / block.size));
    }
    CountSums(statistics, 0, row.arm, {1, 1, row.reward, row.reward * row.reward});
    statistics.losses -= std::min(row.reward, 0.0);
    statistics.context.At(0, row.arm).Count(row.context);
    statistics.context.At(0, row.arm).rewards.Add(row.context, row.reward);
    rows.push_back(row);
  }

  std::vector<int> arms(scenario.arms);
  std::iota(arms.begin(), arms.end(), 0);
  const LinearModel model(PolicyInput{experiment, statistics, arms, scenario.arms, 0},
                          statistics.context.Total());
  const JointRidge reference(experiment, scenario.arms, rows);
  arms.erase(arms.begin() + 1);  // This makes an arm's index in the query differ from its number.
  for (const Row& row : std::span(rows).first(40)) {
    std::vector<Normal> posteriors(arms.size());
    model.Predict(row.context, arms, posteriors);
    for (size_t i = 0; i < arms.size(); ++i) {
      const Normal expected = reference.Predict(arms[i], row.context);
      // Condition numbers up to 1e10 leave six digits of a double. Covariances are kept as floats,
      // whose 6e-8 may grow a hundredfold when their sum cancels.
      EXPECT_NEAR(posteriors[i].mean, expected.mean, 1e-6);
      EXPECT_NEAR(posteriors[i].deviation / expected.deviation, 1, 1e-5);
    }
  }
  return reference.passes();
}

TEST(LinearModel, MatchesAJointRidgeSolveWithACategoryAndANumber) {
  EXPECT_EQ(ExpectSamePredictions({.arms = 3, .has_number = true, .effect = 0.2}), 1);
}

TEST(LinearModel, MatchesWhenStrongEffectsLowerTheResidualVariance) {
  EXPECT_GT(ExpectSamePredictions({.arms = 3, .has_number = true, .effect = 2}), 1);
}

TEST(LinearModel, MatchesWithNegativeRewards) {
  ExpectSamePredictions({.arms = 4, .min_reward = -3, .effect = 0.5});
}

TEST(LinearModel, MatchesWithMoreArmsThanArePredictedAtOnce) {
  ExpectSamePredictions({.arms = 35, .effect = 0.5});
}

}  // namespace
}  // namespace banditd
