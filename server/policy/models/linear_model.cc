#include "server/policy/models/linear_model.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>

#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "server/policy/models/arm_priors.h"
#include "server/policy/models/interaction.h"
#include "server/policy/models/rate_prior.h"
#include "server/policy/models/reward_scale.h"
#include "server/policy/numeric/tiny.h"
#include "server/policy/numeric/vectorized.h"
#include "server/policy/statistics/feature_space.h"
#include "server/policy/statistics/invariants.h"

namespace banditd {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// This is the precision of the soft constraint that a feature's effects average zero over the
// traffic. It is a judgement: it holds the average to 1% of an effect's standard deviation, and
// leaves the matrices well conditioned.
constexpr double kSumToZeroPrecision = 1e4;
// The model is solved again, up to kMaxPasses times in all, while the residual variance falls to
// kRefitRatio of its last estimate or less. Both are judgements: each pass costs a whole solve, and
// an overestimated variance only makes the posterior too wide.
constexpr int kMaxPasses = 3;
constexpr double kRefitRatio = 0.7;
// A prediction is taken as at least this share of the mean reward.
constexpr double kMinPrediction = 0.05;

// Predict() sums the variances of up to this many consecutive arms at once, in groups of eight.
constexpr int kMaxArmsAtOnce = 32;

MatrixXd Inverse(const MatrixXd& matrix) {
  return matrix.llt().solve(MatrixXd::Identity(matrix.rows(), matrix.cols()));
}

// Returns the columns that are 1 in a context, starting with the intercept's.
absl::InlinedVector<int, 32> ColumnsOf(Context context, const std::vector<int>& columns) {
  absl::InlinedVector<int, 32> found{0};
  for (const uint16_t dimension : context) {
    if (columns[dimension] > 0) found.push_back(columns[dimension]);
  }
  return found;
}

// Sets sums[k] to the sum of the kth arm's covariances over each pair of `columns`. There is a row
// of `stride` numbers for each pair.
template <int kArms>
[[gnu::always_inline]] inline void SumPairs(const float* covariances, size_t stride,
                                            std::span<const int> columns, float* sums) {
  std::array<float, kArms> own{};
  for (size_t j = 0; j < columns.size(); ++j) {
    const float* const rows = covariances + RegressionSums::Pair(0, columns[j]) * stride;
    for (size_t i = 0; i <= j; ++i) {
      const float* const row = rows + columns[i] * stride;
#pragma GCC unroll 32
      for (int k = 0; k < kArms; ++k) own[k] += row[k];
    }
  }
  std::ranges::copy(own, sums);
}

BANDITD_VECTORIZED void SumPairsOfArms(int arms, const float* covariances, size_t stride,
                                       std::span<const int> columns, float* sums) {
  if (arms <= 8) return SumPairs<8>(covariances, stride, columns, sums);
  if (arms <= 16) return SumPairs<16>(covariances, stride, columns, sums);
  if (arms <= 24) return SumPairs<24>(covariances, stride, columns, sums);
  SumPairs<kMaxArmsAtOnce>(covariances, stride, columns, sums);
}

}  // namespace

// The fit is in units of the mean reward, and has a column only for each dimension that was seen.
class LinearModel::Fitter {
 public:
  Fitter(const PolicyInput& input, const ArmRegressions& sums, LinearModel& model)
      : input_(input), sums_(sums), model_(model) {}

  void Fit(const LinearModel* first) {
    ChooseDimensions();
    ReadSums();
    if (first != nullptr)
      residual_variance_ = first->residual_variance_ / model_.scale_ / model_.scale_;
    MakePriors();
    // The first residual variance ignores the features, so it is too high if they explain much.
    for (int pass = 1;; ++pass) {
      Solve();
      const double residual = EstimateResidualVariance();
      if (first != nullptr || pass == kMaxPasses || residual > kRefitRatio * residual_variance_)
        break;
      residual_variance_ = residual;
    }
    ExportToModel();
  }

 private:
  struct Arm {
    MatrixXd gram;
    VectorXd rewards;
    MatrixXd covariance;
    VectorXd coefficients;
  };

  Index size() const { return std::ssize(dimensions_); }

  void ChooseDimensions() {
    std::vector<FeatureBlock> layout = LayOutFeatures(input_.experiment);
    layout.push_back({AloneDimension(input_.experiment), 1, false});
    model_.column_of_dimension_.assign(layout.back().first + layout.back().size, -1);
    model_.column_of_dimension_[0] = 0;
    for (const FeatureBlock& block : layout) {
      const auto first = static_cast<int>(size());
      for (int d = block.first; d < block.first + block.size; ++d) {
        const auto saw = [&](const auto& entry) {
          return entry.second.pairs.Get(RegressionSums::Pair(0, d)) > 0;
        };
        const bool seen = std::ranges::any_of(sums_, saw);
        if (seen) dimensions_.push_back(d);
        if (seen || block.is_number)
          model_.column_of_dimension_[d] = std::max(first, static_cast<int>(size()) - 1);
      }
      if (block.first == AloneDimension(input_.experiment)) break;
      if (size() > first) {
        blocks_.push_back({first, static_cast<int>(size()) - first, block.is_number});
      } else {
        std::fill_n(&model_.column_of_dimension_[block.first], block.size, -1);
      }
    }
  }

  // Sets each arm's gram = X'X and rewards = X'y, where y = (reward - origin) / scale. The first
  // residual variance is the pooled variance within arms.
  void ReadSums() {
    const Statistics& statistics = input_.statistics;
    const double origin = model_.origin_ = RewardOrigin(input_);
    arms_.assign(input_.arms, {MatrixXd::Zero(size(), size()), VectorXd::Zero(size())});
    double shifted_sum = 0;
    for (const auto& [number, sums] : sums_) {
      const Sums& total = statistics.learned.Get(number);
      Arm& arm = arms_[number];
      assert(sums.listed.size() == 0);
      for (Index j = 0; j < size(); ++j) {
        for (Index i = 0; i <= j; ++i) {
          arm.gram(i, j) = arm.gram(j, i) =
              sums.pairs.Get(RegressionSums::Pair(dimensions_[i], dimensions_[j]));
        }
        arm.rewards[j] = sums.rewards.Get(dimensions_[j]) - origin * arm.gram(0, j);
      }
      count_ += arm.gram(0, 0);
      shifted_sum += arm.rewards[0];
      squares_ += total.squares - 2 * origin * total.sum + origin * origin * arm.gram(0, 0);
    }

    auto rewards = static_cast<double>(statistics.learned.Total().rewards);
    // A prior is so many observations of an average request, with the dispersion of the real ones.
    const RewardScale own = input_.priors.empty() ? RewardScale() : RewardScale::Of(input_);
    for (const auto& [number, selections, mean] : DiscountPriors(input_, own)) {
      const double sum = selections * (mean - origin);
      arms_[number].gram(0, 0) += selections;
      arms_[number].rewards[0] += sum;
      count_ += selections;
      shifted_sum += sum;
      squares_ += std::abs(sum) * (own.unit + std::abs(mean - origin));
      rewards += std::min(selections, std::abs(sum) / own.unit);
    }
    // One pseudo-observation of average size keeps a few equal values from implying zero variance.
    const double pseudo_reward = shifted_sum > 0 ? shifted_sum / std::max(rewards, 1.0) : 1;
    const double scale = model_.scale_ =
        (std::max(shifted_sum, 0.0) + pseudo_reward) / (count_ + 1);
    squares_ = (squares_ + pseudo_reward * pseudo_reward) / scale / scale;
    double explained = 0;
    for (Arm& arm : arms_) {
      arm.rewards /= scale;
      if (arm.gram(0, 0) > 0) explained += arm.rewards[0] * arm.rewards[0] / arm.gram(0, 0);
    }
    residual_variance_ = std::max(squares_ - explained, 1.0) / (count_ + 1);
  }

  // Returns the prior precision of a feature's effects at unit variance. Categories are
  // independent. The ranges of a number follow a first-order random walk, so that neighbours are
  // alike. The scaling of step_precision with the number of ranges is the project's own heuristic.
  // Both kinds get the constraint kSumToZeroPrecision * shares shares', where `shares` divides up
  // the traffic.
  static MatrixXd UnitPrecision(const FeatureBlock& block, const VectorXd& shares) {
    MatrixXd precision = kSumToZeroPrecision * shares * shares.transpose();
    if (!block.is_number) return precision + MatrixXd::Identity(block.size, block.size);
    const double step_precision = std::sqrt(block.size - 1) / 2;
    for (int i = 0; i + 1 < block.size; ++i)
      precision.block<2, 2>(i, i) += step_precision * Eigen::Matrix2d{{1, -1}, {-1, 1}};
    return precision;
  }

  // An arm's intercept has the precision 1 / cv^2 that RatePrior estimates. A feature's shared
  // effects have UnitPrecision(), and an arm's deviations from them have that over the interaction
  // variance.
  void MakePriors() {
    Eigen::ArrayXXd counts(arms_.size(), size());
    Eigen::ArrayXXd sums(arms_.size(), size());
    for (Index a = 0; a < std::ssize(arms_); ++a) {
      counts.row(a) = arms_[a].gram.diagonal();
      sums.row(a) = arms_[a].rewards;
    }
    arm_precision_ = shared_precision_ = MatrixXd::Zero(size(), size());
    const Eigen::ArrayXd clicks = sums.col(0).max(0) / residual_variance_;
    const Eigen::ArrayXd exposure = counts.col(0) / residual_variance_;
    arm_precision_(0, 0) =
        RatePrior::Estimate({clicks.data(), arms_.size()}, {exposure.data(), arms_.size()}).clicks;
    shared_precision_(0, 0) = 1;
    if (const Index j = model_.column_of_dimension_.back(); j > 0) {
      // Each arm that is served alone has traffic of its own there. That is all there is to go on,
      // though, until some other request is rewarded.
      const bool has_others = (sums.col(0) - sums.col(j)).abs().sum() > kTiny * count_;
      shared_precision_(j, j) = 1;
      arm_precision_(j, j) = has_others ? 1 : kSumToZeroPrecision;
    }
    for (const FeatureBlock& block : blocks_) {
      const Eigen::ArrayXXd seen = counts.middleCols(block.first, block.size);
      const VectorXd traffic = seen.colwise().sum().transpose() + kTiny;
      const MatrixXd precision = UnitPrecision(block, traffic / traffic.sum());
      shared_precision_.block(block.first, block.first, block.size, block.size) = precision;
      arm_precision_.block(block.first, block.first, block.size, block.size) =
          precision / EstimateInteractionVariance(seen, sums.middleCols(block.first, block.size),
                                                  residual_variance_,
                                                  input_.experiment.features_size());
    }
  }

  // Finds the joint posterior mean by block elimination (a Schur complement), which costs one
  // inverse for each arm. With v = residual_variance and P = arm_precision,
  //   covariance = inverse(gram / v + P)
  //   (shared_precision + P * sum(covariance * gram) / v) * shared
  //       = shared_precision * (1, 0, 0, ...) + P * sum(covariance * rewards) / v
  //   coefficients = shared + covariance * (rewards - gram * shared) / v
  void Solve() {
    MatrixXd shared_gram = shared_precision_;
    VectorXd shared_rewards = shared_precision_.col(0);  // The intercept is expected to be 1.
    MatrixXd explained = MatrixXd::Zero(size(), size());
    VectorXd arm_solutions = VectorXd::Zero(size());
    for (Arm& arm : arms_) {
      arm.covariance = Inverse(arm.gram / residual_variance_ + arm_precision_);
      explained.noalias() += arm.covariance * arm.gram;
      arm_solutions.noalias() += arm.covariance * arm.rewards;
    }
    shared_gram += arm_precision_ * explained / residual_variance_;
    shared_rewards += arm_precision_ * arm_solutions / residual_variance_;
    shared_ = shared_gram.ldlt().solve(shared_rewards);
    for (Arm& arm : arms_)
      arm.coefficients =
          shared_ + arm.covariance * (arm.rewards - arm.gram * shared_) / residual_variance_;
    effective_parameters_ = explained.trace() / residual_variance_;
  }

  // Returns the residual sum of squares over the residual degrees of freedom. As in ridge
  // regression, effective_parameters is the trace of the hat matrix, here that of the arms'
  // deviations alone.
  double EstimateResidualVariance() const {
    double residual = squares_;
    for (const Arm& arm : arms_)
      residual -= arm.coefficients.dot(2 * arm.rewards - arm.gram * arm.coefficients);
    return std::max(residual, 1.0) / std::max(count_ + 1 - effective_parameters_, 1.0);
  }

  void ExportToModel() {
    for (Index j = 0; j < size(); ++j) {
      for (const Arm& arm : arms_) model_.coefficients_.push_back(arm.coefficients[j]);
      for (Index i = 0; i <= j; ++i) {
        for (const Arm& arm : arms_)
          model_.covariances_.push_back(
              static_cast<float>(arm.covariance(i, j) * (i == j ? 1 : 2)));
      }
    }
    // The padding lets Predict() read a whole group that begins at the last arm.
    model_.covariances_.resize(model_.covariances_.size() + kMaxArmsAtOnce);
    model_.residual_variance_ = residual_variance_ * model_.scale_ * model_.scale_;
    model_.shared_.assign(shared_.begin(), shared_.end());
  }

  const PolicyInput& input_;
  const ArmRegressions& sums_;
  LinearModel& model_;
  std::vector<int> dimensions_{0};
  // These blocks count columns of the design matrix, not dimensions.
  std::vector<FeatureBlock> blocks_;
  std::vector<Arm> arms_;
  double count_ = 0;
  double squares_ = 0;
  double residual_variance_ = 1;
  double effective_parameters_ = 0;
  MatrixXd arm_precision_;
  MatrixXd shared_precision_;
  VectorXd shared_;
};

LinearModel::LinearModel(const PolicyInput& input, const ArmRegressions& sums,
                         const LinearModel* first)
    : arms_(input.arms) {
  Fitter(input, sums, *this).Fit(first);
}

double LinearModel::FromOrigin(double mean) const {
  return std::max(mean - origin_, kMinPrediction * scale_);
}

double LinearModel::PredictMean(int arm, const DenseSums& contexts) const {
  double sum = 0;
  for (size_t d = 0; d < column_of_dimension_.size(); ++d) {
    if (const int column = column_of_dimension_[d]; column >= 0)
      sum += contexts.Get(d) * coefficients_[static_cast<size_t>(column) * arms_ + arm];
  }
  return origin_ + scale_ * sum / contexts.Get(0);
}

Normal LinearModel::OwnContrast(int arm, const DenseSums& contexts, const DenseSums& others) const {
  std::vector<double> weights(shared_.size());
  // The last dimension is that of being served alone.
  for (size_t d = 0; d + 1 < column_of_dimension_.size(); ++d) {
    if (const int column = column_of_dimension_[d]; column >= 0)
      weights[column] += contexts.Get(d) / contexts.Get(0) - others.Get(d) / others.Get(0);
  }
  double mean = 0;
  double variance = 0;
  for (size_t j = 0; j < weights.size(); ++j) {
    mean += weights[j] * (coefficients_[j * arms_ + arm] - shared_[j]);
    for (size_t i = 0; i <= j; ++i)
      variance += weights[i] * weights[j] * covariances_[RegressionSums::Pair(i, j) * arms_ + arm];
  }
  return {scale_ * mean, scale_ * std::sqrt(std::max(variance, 0.0))};
}

void LinearModel::PredictMeans(Context context, std::span<const int> arms,
                               std::span<double> means) const {
  assert(means.size() == arms.size());
  assert(context.empty() || context.back() < column_of_dimension_.size());
  const auto columns = ColumnsOf(context, column_of_dimension_);
  // Four arms are summed at once, so that each addition need not wait for the last.
  for (size_t first = 0; first < arms.size(); first += 4) {
    const auto arm = [&](size_t k) { return arms[std::min(first + k, arms.size() - 1)]; };
    const std::array four{arm(0), arm(1), arm(2), arm(3)};
    Eigen::Array4d sums = Eigen::Array4d::Zero();
    for (const int column : columns) {
      const double* const row = &coefficients_[static_cast<size_t>(column) * arms_];
      sums += Eigen::Array4d(row[four[0]], row[four[1]], row[four[2]], row[four[3]]);
    }
    for (Index k = 0; k < 4 && first + k < arms.size(); ++k)
      means[first + k] = origin_ + scale_ * sums[k];
  }
}

void LinearModel::Predict(Context context, std::span<const int> arms,
                          std::span<Normal> posteriors) const {
  assert(posteriors.size() == arms.size() && IsStrictlyAscending(arms));
  absl::FixedArray<double, 64> means(arms.size());
  PredictMeans(context, arms, means);
  const auto columns = ColumnsOf(context, column_of_dimension_);
  for (size_t next = 0; next < arms.size();) {
    const int first = arms[next];
    std::array<float, kMaxArmsAtOnce> variances{};
    SumPairsOfArms(arms.back() - first + 1, &covariances_[first], arms_, columns, variances.data());
    for (; next < arms.size() && arms[next] - first < kMaxArmsAtOnce; ++next)
      posteriors[next] = {means[next],
                          scale_ * std::sqrt(std::max(variances[arms[next] - first], 0.0F))};
  }
}

}  // namespace banditd
