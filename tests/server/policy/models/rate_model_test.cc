#include "server/policy/models/rate_model.h"

#include <gtest/gtest.h>

#include <Eigen/Cholesky>
#include <cmath>
#include <vector>

#include "server/policy/models/rate_prior.h"
#include "tests/server/policy/models/click_table.h"
#include "tests/server/policy/models/targeted_traffic.h"

namespace banditd {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// Returns the prior for the table's arms at the given base rates. rate_prior_test.cc checks it.
RatePrior PriorFor(const ClickTable& table, const std::vector<double>& base) {
  std::vector<double> clicks(table.arms);
  std::vector<double> exposure(table.arms);
  for (int p = 0; p < table.periods; ++p) {
    for (int arm = 0; arm < table.arms; ++arm) {
      clicks[arm] += table.clicks[p][arm];
      exposure[arm] += table.exposure[p][arm] * base[p];
    }
  }
  return RatePrior::Estimate(clicks, exposure);
}

// The mode and the Laplace covariance of the log rates, followed by the log base rates.
struct JointPosterior {
  VectorXd mode;
  MatrixXd covariance;
};

// Maximises the posterior that rate_model.h states, by Newton's method on all parameters at once.
JointPosterior Maximise(const ClickTable& table, const RatePrior& prior, double base_shape) {
  const int size = table.arms + table.periods;
  JointPosterior posterior{VectorXd::Zero(size)};
  VectorXd& x = posterior.mode;
  for (int arm = 0; arm < table.arms; ++arm) x[arm] = std::log(prior.mean);
  for (int iteration = 0; iteration < 30; ++iteration) {
    VectorXd gradient(size);
    MatrixXd precision = MatrixXd::Zero(size, size);
    for (int i = 0; i < size; ++i) {
      const bool is_arm = i < table.arms;
      precision(i, i) = (is_arm ? prior.exposure() : base_shape) * std::exp(x[i]);
      gradient[i] = (is_arm ? prior.clicks : base_shape) - precision(i, i);
    }
    for (int p = 0; p < table.periods; ++p) {
      for (int arm = 0; arm < table.arms; ++arm) {
        const double mean = table.exposure[p][arm] * std::exp(x[arm] + x[table.arms + p]);
        for (const int i : {arm, table.arms + p}) {
          gradient[i] += table.clicks[p][arm] - mean;
          for (const int j : {arm, table.arms + p}) precision(i, j) += mean;
        }
      }
    }
    posterior.covariance = precision.llt().solve(MatrixXd::Identity(size, size));
    x += posterior.covariance * gradient;
  }
  return posterior;
}

double ContrastVariance(const JointPosterior& posterior, int a, int b) {
  return posterior.covariance(a, a) + posterior.covariance(b, b) - 2 * posterior.covariance(a, b);
}

// The weak prior spreads ten clicks over the twelve periods of the table below.
constexpr double kWeakShape = 10.0 / 12;

// The base rate triples while the traffic moves from the other arms to the last, which is the
// worst. Its raw rate is therefore the highest.
ClickTable ConfoundedTable(int arms) {
  return ClickTable::Draw(
      12, arms, 1, [&](int p, int arm) { return (p < 6) == (arm == arms - 1) ? 1000 : 9000; },
      [](int p, int arm) { return (p < 6 ? 1 : 3) * (0.012 - 0.001 * arm); });
}

TEST(RateModel, AConstantBaseRateGivesTheMomentsOfTheIntegratedPosterior) {
  // The last arm has no data, so it must get the prior.
  const ClickTable table = ClickTable::Draw(
      10, 4, 1, [](int, int arm) { return 300 * (3 - arm); },
      [](int, int arm) { return 0.01 + 0.004 * arm; });
  const RateModel model = RateModel::Fit(table.ToObservations(), {BaseRatePrior::kLearned});
  ASSERT_EQ(model.base, std::vector<double>(table.periods, 1));

  const RatePrior prior = PriorFor(table, model.base);
  for (int arm = 0; arm < table.arms; ++arm) {
    // The trapezoid rule on this smooth density of the log rate errs by far less than 1e-6.
    double total = 0;
    double sum = 0;
    double squares = 0;
    for (int step = -800; step <= 300; ++step) {
      const double log_ratio = 0.01 * step;
      const double rate = 0.01 * std::exp(log_ratio);
      double log_density = prior.clicks * log_ratio - prior.exposure() * (rate - 0.01);
      for (int p = 0; p < table.periods; ++p)
        log_density += table.clicks[p][arm] * log_ratio - table.exposure[p][arm] * (rate - 0.01);
      total += std::exp(log_density);
      sum += std::exp(log_density) * rate;
      squares += std::exp(log_density) * rate * rate;
    }
    EXPECT_NEAR(model.rates[arm] / (sum / total), 1, 1e-6);
    // To first order, the variance of the log rate is the squared coefficient of variation.
    EXPECT_NEAR(1 / model.covariance.precisions[arm] / (squares * total / (sum * sum) - 1), 1,
                1e-6);
  }
  EXPECT_EQ(model.data_weight[3], 0);
}

// Checks each arm's difference from arm 0 and each period's from period 0. The fit stops at steps
// of 0.05 standard errors, and its prior is from an earlier iteration, so a tenth of one is
// allowed.
void ExpectSameMode(const ClickTable& table, const RateModel& model, const JointPosterior& joint) {
  for (int i = 1; i < table.arms + table.periods; ++i) {
    const bool is_arm = i < table.arms;
    const int first = is_arm ? 0 : table.arms;
    const std::vector<double>& fitted = is_arm ? model.rates : model.base;
    EXPECT_NEAR(std::log(fitted[i - first] / fitted[0]), joint.mode[i] - joint.mode[first],
                0.1 * std::sqrt(ContrastVariance(joint, i, first)))
        << "parameter " << i;
  }
}

TEST(RateModel, AWeakPriorGivesTheModeOfTheJointPosterior) {
  const ClickTable table = ConfoundedTable(4);
  const RateModel model = RateModel::Fit(table.ToObservations(), {BaseRatePrior::kWeak});
  ExpectSameMode(table, model, Maximise(table, PriorFor(table, model.base), kWeakShape));
  EXPECT_LT(model.rates[3], model.rates[0]);

  double at_base = 0;
  double at_one = 0;
  for (int p = 0; p < table.periods; ++p) {
    for (int arm = 0; arm < table.arms; ++arm) {
      at_base += table.exposure[p][arm] * model.rates[arm] * model.base[p];
      at_one += table.exposure[p][arm] * model.rates[arm];
    }
  }
  EXPECT_NEAR(at_base / at_one, 1, 1e-12);
}

TEST(RateModel, ALearnedPriorGivesTheModeAtTheMomentEstimateOfItsShape) {
  // Periods have about 25 clicks, so that the shape, which is near 10, matters.
  const ClickTable table = ClickTable::Draw(
      40, 2, 1, [](int, int) { return 1000; },
      [](int p, int arm) { return (p / 5 % 2 == 0 ? 0.75 : 1.25) * (0.01 + 0.005 * arm); });
  const RatePrior pooled = PriorFor(table, std::vector<double>(table.periods, 1));
  std::vector<double> clicks(table.periods);
  // Every period has the same exposures, and so the same expected clicks.
  double expected = 0;
  for (int arm = 0; arm < table.arms; ++arm) {
    double total = 0;
    for (int p = 0; p < table.periods; ++p) {
      total += table.clicks[p][arm];
      clicks[p] += table.clicks[p][arm];
    }
    expected += 1000 * (pooled.clicks + total) / (pooled.exposure() + 1000 * table.periods);
  }
  double excess = 0;
  double pairs = 0;
  for (int p = 0; p < table.periods; ++p) {
    for (int q = 0; q < table.periods; ++q) {
      if (std::abs(p - q) > 1) continue;
      excess += (clicks[p] - expected) * (clicks[q] - expected) - (p == q ? clicks[p] : 0);
      ++pairs;
    }
  }
  const double variance =
      (excess - 2 * expected * std::sqrt(2 * pairs)) / (pairs * expected * expected);
  ASSERT_GT(variance, 0);

  const RateModel model = RateModel::Fit(table.ToObservations(), {BaseRatePrior::kLearned});
  ExpectSameMode(table, model, Maximise(table, PriorFor(table, model.base), 1 / (4 * variance)));
}

TEST(RateModel, TwoArmsVariancesSumToThatOfTheirDifference) {
  const ClickTable table = ConfoundedTable(2);
  const RateModel model = RateModel::Fit(table.ToObservations(), {BaseRatePrior::kWeak});
  const JointPosterior joint = Maximise(table, PriorFor(table, model.base), kWeakShape);
  // The formula is exact for two arms. Only the prior, worth 2% of the information, may differ.
  std::vector<double> variances(2);
  model.covariance.Decorrelate(table.AllArms(), variances);
  EXPECT_NEAR((variances[0] + variances[1]) / ContrastVariance(joint, 0, 1), 1, 0.02);
}

TEST(RateModel, EveryContrastHasTheVarianceOfTheJointPosterior) {
  const ClickTable table = ConfoundedTable(4);
  const RateModel model = RateModel::Fit(table.ToObservations(), {BaseRatePrior::kWeak});
  const JointPosterior joint = Maximise(table, PriorFor(table, model.base), kWeakShape);
  for (int a = 0; a < table.arms; ++a) {
    // The prior is from an earlier iteration, and is worth a few percent of the information.
    for (int b = 0; b < a; ++b)
      EXPECT_NEAR(model.covariance.Contrast(a, b) / ContrastVariance(joint, a, b), 1, 0.02);
  }
}

TEST(RateModel, WinsRecoverTheRatioAndItsVarianceUnderConfoundedTraffic) {
  constexpr int kRuns = 400;
  double bias = 0;
  double squared_error = 0;
  double stated_variance = 0;
  for (int seed = 0; seed < kRuns; ++seed) {
    // The worse arm gets most of the good placement, and so five times the other's raw rate.
    TargetedTraffic traffic({1, 0.9}, seed);
    traffic.Serve({{0, 1}, {0.1, 0.9}, 0.1});
    traffic.Serve({{0, 1}, {0.9, 0.1}, 0.01});
    const RateModel model = RateModel::Fit(traffic.ToObservations(), {.shrink = false});
    const double error = std::log(model.rates[1] / model.rates[0] / 0.9);
    bias += error / kRuns;
    squared_error += error * error / kRuns;
    stated_variance += model.covariance.Contrast(0, 1) / kRuns;
  }
  // One run has a standard error of 0.045, and so the mean has 0.0023. The confounded cells keep a
  // weight of a few clicks, which adds up to 0.005.
  EXPECT_NEAR(bias, 0, 3 * 0.0023 + 0.005);
  // WinScore's information is conservative, here by 8%. The ratio has a standard error of 0.07.
  EXPECT_NEAR(squared_error / stated_variance, 0.92, 3 * 0.07);
}

TEST(RateModel, ArmsThatNeverSharedARequestStayUncertain) {
  TargetedTraffic traffic({1, 0.8, 1, 0.8}, 1);
  traffic.Serve({{0, 1}, {0.5, 0.5}, 0.1});
  traffic.Serve({{2, 3}, {0.5, 0.5}, 0.05});
  const RateModel model = RateModel::Fit(traffic.ToObservations(), {});
  // Each arm has at least 1,000 clicks, so a ratio within a cluster has a standard error of at most
  // 0.045.
  for (const int arm : {0, 2}) {
    EXPECT_NEAR(std::log(model.rates[arm + 1] / model.rates[arm]), std::log(0.8), 3 * 0.045);
    EXPECT_LT(std::sqrt(model.covariance.Contrast(arm, arm + 1)), 0.05);
  }
  EXPECT_GT(std::sqrt(model.covariance.Contrast(0, 2)), 0.15);
  EXPECT_LT(std::abs(std::log(model.rates[0] / model.rates[2])),
            2 * std::sqrt(model.covariance.Contrast(0, 2)));
}

}  // namespace
}  // namespace banditd
