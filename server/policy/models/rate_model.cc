#include "server/policy/models/rate_model.h"

#include <Eigen/Cholesky>
#include <functional>
#include <numeric>
#include <utility>

#include "server/policy/models/rate_prior.h"
#include "server/policy/models/traffic_quality.h"

namespace banditd {

namespace {

// This stands for an infinite shape, which fixes every base rate at 1.
constexpr double kConstantBaseShape = 1e18;
// Where traffic differs by more than this, a second fit would pool too little to be worth its time.
constexpr double kMaxVarianceToRefit = 0.25;
// The shape of the prior without shrinkage. It only keeps the rates positive.
constexpr double kFlatPriorClicks = 1e-3;

// The fit ends after kMaxIterations, or once no step exceeds kStepTolerance standard errors. Both
// are judgements that trade the time of a fit against an error far below the posterior's width.
constexpr int kMaxIterations = 24;
constexpr double kStepTolerance = 0.05;
// The prior is estimated again at this iteration, from exposures that allow for the base rates. It
// is a judgement: late enough that those are roughly right, and early enough to converge after it.
constexpr int kPriorRefitIteration = 1;
// A step on a log rate is at most kMaxStep. The core of at most kMaxCore series takes a full Newton
// step, at a cost of the cube of its size. If there are other series they step on their own, so two
// may each close the same gap, and every step is scaled by kDamping. These are judgements.
constexpr double kMaxStep = 1;
constexpr size_t kMaxCore = 64;
constexpr double kDamping = 0.7;

// A base rate drifts, so its periods' priors are not independent. Together the weak ones count as
// at most this many clicks, or else a long slump would be charged to an arm that ran alone in it.
constexpr double kWeakPriorClicks = 10;

double WeakBaseShape(size_t periods) {
  return std::min(1.0, kWeakPriorClicks / static_cast<double>(periods));
}

// Fits one model by Newton's method on the log rates, with the base rates profiled out. A vector is
// indexed by series unless its name begins with "period".
class Fitter {
 public:
  Fitter(const Observations& observations, RateOptions options, double quality_variance)
      : observations_(observations),
        options_(options),
        size_(observations.series()),
        all_clicks_(size_),
        all_exposure_(size_),
        pooled_share_(size_, 1),
        clicks_(size_),
        exposure_(size_),
        period_clicks_(observations.periods()) {
    model_.rates.resize(size_);
    model_.base.assign(observations.periods(), 1);
    model_.traffic_quality.assign(size_, 1);
    WeighTargetedCells(quality_variance);
    for (size_t p = 0; p < observations.periods(); ++p) {
      for (const auto& cell : observations.Period(p)) {
        clicks_[cell.series] += Clicks(cell);
        exposure_[cell.series] += Exposure(cell);
        period_clicks_[p] += Clicks(cell);
      }
      period_clicks_[p] = std::max(period_clicks_[p], 0.0);
    }
    // Refunds can leave a series with less than nothing.
    for (double& clicks : clicks_) clicks = std::max(clicks, 0.0);
  }

  RateModel Fit() && {
    EstimatePrior(clicks_, exposure_);
    RateCovariance& covariance = model_.covariance;
    for (size_t s = 0; s < size_; ++s) {
      model_.rates[s] = (prior_.clicks + clicks_[s]) / (prior_.exposure() + exposure_[s]);
      covariance.precisions.push_back(prior_.clicks + clicks_[s]);
    }
    base_shape_ = options_.base_rate_prior == BaseRatePrior::kWeak
                      ? WeakBaseShape(observations_.periods())
                      : EstimateBaseShape();
    if (base_shape_ < kConstantBaseShape || !observations_.wins.empty()) Iterate();
    for (size_t s = 0; s < size_; ++s) {
      covariance.floors.push_back(
          1 / std::max(prior_.clicks + all_clicks_[s], covariance.precisions[s]));
      model_.data_weight.push_back(
          std::clamp(1 - prior_.exposure() * model_.rates[s] / covariance.precisions[s], 0.0, 1.0));
    }
    model_.probability_equal = prior_.probability_equal;
    model_.exposure_variances = observations_.exposure_variances;
    model_.exposure_variances.resize(observations_.arms());
    for (int arm = 0; arm < observations_.arms(); ++arm)
      model_.exposure_variances[arm] *= std::pow(model_.data_weight[arm], 2);
    if (!covariance.rows.empty()) Normalize();
    return std::move(model_);
  }

 private:
  // If the quality of a series' targeted traffic is unknown, n clicks on it are worth n / (1 + n *
  // v) for a variance v, as in a negative binomial model.
  void WeighTargetedCells(double quality_variance) {
    std::vector<double> targeted_clicks(size_);
    std::vector<double> targeted_exposure(size_);
    for (const auto& cell : observations_.cells) {
      all_clicks_[cell.series] += cell.clicks;
      all_exposure_[cell.series] += cell.exposure;
      targeted_clicks[cell.series] += cell.targeted_clicks;
      targeted_exposure[cell.series] += cell.targeted_exposure;
    }
    const double pooled_rate = PooledRate(all_clicks_, all_exposure_);
    for (size_t s = 0; s < size_; ++s)
      pooled_share_[s] = 1 / (1 + quality_variance * std::max(targeted_clicks[s],
                                                              pooled_rate * targeted_exposure[s]));
  }

  static double PooledRate(std::span<const double> clicks, std::span<const double> exposure) {
    return (std::max(std::reduce(clicks.begin(), clicks.end()), 0.0) + 1) /
           (std::reduce(exposure.begin(), exposure.end()) + 1);
  }

  double Clicks(const Observations::Cell& cell) const {
    return cell.clicks - (1 - pooled_share_[cell.series]) * cell.targeted_clicks;
  }
  double Exposure(const Observations::Cell& cell) const {
    return std::max(0.0, cell.exposure - (1 - pooled_share_[cell.series]) * cell.targeted_exposure);
  }
  // These return the clicks expected in a cell and in a period at a base rate of 1.
  double Expected(const Observations::Cell& cell) const {
    return Exposure(cell) * model_.rates[cell.series];
  }
  double Expected(size_t period) const {
    double expected = 0;
    for (const auto& cell : observations_.Period(period)) expected += Expected(cell);
    return expected;
  }

  void EstimatePrior(std::span<const double> clicks, std::span<const double> exposure) {
    prior_ = options_.shrink ? RatePrior::Estimate(clicks, exposure)
                             : RatePrior{PooledRate(clicks, exposure), kFlatPriorClicks};
  }

  // Estimates base_shape, the reciprocal of the base rate's variance v, by the method of moments.
  // With residual = clicks - expected in each period, and a base rate that neighbouring periods
  // share,
  //   E[residual^2 - clicks] = v * expected^2
  //   E[residual * last_residual] = v * expected * last_expected
  // so v = excess / scale, and `null_variance` is the variance of `excess` when v = 0. The first
  // moment is the usual test for Poisson overdispersion. The lag term and the margin are the
  // project's own.
  double EstimateBaseShape() const {
    double excess = 0;
    double scale = 0;
    double null_variance = 0;
    double last_expected = 0;
    double last_residual = 0;
    for (size_t p = 0; p < period_clicks_.size(); ++p) {
      const double expected = Expected(p);
      const double residual = period_clicks_[p] - expected;
      excess += residual * (residual + 2 * last_residual) - period_clicks_[p];
      scale += expected * (expected + 2 * last_expected);
      null_variance += expected * (2 * expected + 4 * last_expected);
      last_expected = expected;
      last_residual = residual;
    }
    excess -= kOverdispersionMargin * std::sqrt(null_variance);
    // A base rate drifts, so the errors from shrinking neighbouring periods add up instead of
    // cancelling. The prior is weakened by this factor, which is among the values chosen on the
    // standard scenarios of tests/bench/regret_bench.cc.
    constexpr double kCorrelatedPeriods = 4;
    return excess > 0 ? std::max(1.0, scale / excess / kCorrelatedPeriods) : kConstantBaseShape;
  }

  void Iterate() {
    ChooseCore();
    Eigen::LLT<Eigen::MatrixXd> factors;
    for (int i = 0; i < kMaxIterations; ++i) {
      Differentiate();
      if (i == kPriorRefitIteration) RefitPrior();
      AddPrior();
      factors.compute(core_precision_);
      if (Step(factors) < kStepTolerance && i >= kPriorRefitIteration) break;
    }
    model_.covariance.core =
        factors.solve(Eigen::MatrixXd::Identity(factors.rows(), factors.rows()));
  }

  void ChooseCore() {
    core_.resize(size_);
    std::iota(core_.begin(), core_.end(), 0);
    if (size_ > kMaxCore) {
      std::ranges::stable_sort(core_, std::greater(), [&](int s) { return all_clicks_[s]; });
      core_.resize(kMaxCore);
    }
    model_.covariance.rows.assign(size_, RateCovariance::kNotInCore);
    for (int row = 0; row < std::ssize(core_); ++row) model_.covariance.rows[core_[row]] = row;
  }

  // Sets each base rate to its conjugate posterior mean given the series' rates,
  //   base[p] = (base_shape + period_clicks[p]) / (base_shape + Expected(p))
  // and then the data's score and information for the log rates. With m = Expected(cell), a period
  // adds
  //   score[s] += clicks - base[p] * m[s]
  //   information[s][t] += base[p] * (m[s] * (s == t) - m[s] * m[t] / (base_shape + Expected(p)))
  // Only the lower triangle of the core's information is kept.
  void Differentiate() {
    const std::vector<int>& rows = model_.covariance.rows;
    std::vector<double>& diagonal = model_.covariance.precisions;
    const bool base_varies = base_shape_ < kConstantBaseShape;
    score_ = clicks_;
    std::ranges::fill(diagonal, 0);
    std::ranges::fill(exposure_, 0);
    Eigen::MatrixXd loadings =
        Eigen::MatrixXd::Zero(std::ssize(core_), base_varies ? std::ssize(period_clicks_) : 0);
    for (size_t p = 0; p < period_clicks_.size(); ++p) {
      const double inverse_total = 1 / (base_shape_ + Expected(p));
      const double base = model_.base[p] = (base_shape_ + period_clicks_[p]) * inverse_total;
      const double root = std::sqrt(base * inverse_total);
      for (const auto& cell : observations_.Period(p)) {
        const double expected = Expected(cell);
        exposure_[cell.series] += base * Exposure(cell);
        score_[cell.series] -= base * expected;
        diagonal[cell.series] += base * expected * (1 - expected * inverse_total);
        if (base_varies && rows[cell.series] != RateCovariance::kNotInCore)
          loadings(rows[cell.series], static_cast<Eigen::Index>(p)) = root * expected;
      }
    }
    core_precision_.setZero(loadings.rows(), loadings.rows());
    if (loadings.cols() > 0)
      core_precision_.selfadjointView<Eigen::Lower>().rankUpdate(loadings, -1);

    win_information_.assign(size_, 0);
    for (const Observations::Win& win : observations_.wins) {
      const WinScore term(win, model_.rates);
      score_[win.winner] += term.score;
      score_[win.loser] -= term.score;
      win_information_[win.winner] += term.information;
      win_information_[win.loser] += term.information;
      const auto [low, high] = std::minmax(rows[win.winner], rows[win.loser]);
      if (low != RateCovariance::kNotInCore) core_precision_(high, low) -= term.information;
    }
  }

  // The wins count as the Poisson data that would give the same score and information.
  void RefitPrior() {
    std::vector<double> clicks(size_);
    std::vector<double> exposure(size_);
    for (size_t s = 0; s < size_; ++s) {
      exposure[s] = exposure_[s] + win_information_[s] / model_.rates[s];
      clicks[s] = std::max(0.0, score_[s] + exposure[s] * model_.rates[s]);
    }
    EstimatePrior(clicks, exposure);
  }

  void AddPrior() {
    std::vector<double>& diagonal = model_.covariance.precisions;
    for (size_t s = 0; s < size_; ++s) {
      score_[s] += prior_.clicks - prior_.exposure() * model_.rates[s];
      diagonal[s] += win_information_[s] + prior_.exposure() * model_.rates[s];
    }
    for (int row = 0; row < std::ssize(core_); ++row)
      core_precision_(row, row) = diagonal[core_[row]];
  }

  // Takes one step on each log rate, and returns the longest in standard errors.
  double Step(const Eigen::LLT<Eigen::MatrixXd>& factors) {
    const RateCovariance& covariance = model_.covariance;
    Eigen::VectorXd core_score(core_.size());
    for (int row = 0; row < core_score.size(); ++row) core_score[row] = score_[core_[row]];
    const Eigen::VectorXd core_steps = factors.solve(core_score);
    const double damping = size_ > kMaxCore ? kDamping : 1;
    double max_squared_step = 0;
    for (size_t s = 0; s < size_; ++s) {
      const int row = covariance.rows[s];
      const double full_step = row == RateCovariance::kNotInCore
                                   ? score_[s] / covariance.precisions[s]
                                   : core_steps[row];
      const double step = std::clamp(damping * full_step, -kMaxStep, kMaxStep);
      max_squared_step = std::max(max_squared_step, step * step * covariance.precisions[s]);
      model_.rates[s] *= (2 + step) / (2 - step);  // This is the Padé approximant of exp(step).
    }
    return std::sqrt(max_squared_step);
  }

  // The likelihood fixes only the products base[p] * rates[s], and wins fix only ratios. This
  // rescales the rates so that at a base rate of 1 they expect all the clicks that came.
  void Normalize() {
    const double expected =
        std::inner_product(all_exposure_.begin(), all_exposure_.end(), model_.rates.begin(), 0.0);
    const double factor =
        (std::max(std::reduce(all_clicks_.begin(), all_clicks_.end()), 0.0) + 1) / (expected + 1);
    for (double& rate : model_.rates) rate *= factor;
    if (base_shape_ < kConstantBaseShape) {
      double with_base = 0;
      double without_base = 0;
      for (size_t p = 0; p < observations_.periods(); ++p) {
        with_base += model_.base[p] * Expected(p);
        without_base += Expected(p);
      }
      for (double& base : model_.base) base *= with_base > 0 ? without_base / with_base : 1;
    }
    std::vector<double> at_base(size_);
    for (size_t p = 0; p < observations_.periods(); ++p) {
      for (const auto& cell : observations_.Period(p))
        at_base[cell.series] += model_.base[p] * cell.exposure * model_.rates[cell.series];
    }
    for (size_t s = 0; s < size_; ++s) {
      if (pooled_share_[s] < 1)
        model_.traffic_quality[s] =
            (prior_.clicks + std::max(all_clicks_[s], 0.0)) / (prior_.clicks + at_base[s]);
    }
  }

  const Observations& observations_;
  const RateOptions options_;
  const size_t size_;
  std::vector<double> all_clicks_;
  std::vector<double> all_exposure_;
  // The weight of the series' targeted cells. It applies to all that follows.
  std::vector<double> pooled_share_;
  std::vector<double> clicks_;
  // This is at the periods' base rates.
  std::vector<double> exposure_;
  std::vector<double> period_clicks_;
  std::vector<double> score_;
  std::vector<double> win_information_;
  // The series in the core, and their precision matrix.
  std::vector<int> core_;
  Eigen::MatrixXd core_precision_;
  RatePrior prior_;
  double base_shape_ = kConstantBaseShape;
  RateModel model_;
};

}  // namespace

RateModel RateModel::Fit(const Observations& observations, RateOptions options) {
  RateModel cautious = Fitter(observations, options, kUnknownQualityVariance).Fit();
  if (observations.wins.empty() || options.base_rate_prior == BaseRatePrior::kWeak ||
      !options.shrink)
    return cautious;
  const double variance = EstimateQualityVariance(cautious);
  return variance < kMaxVarianceToRefit ? Fitter(observations, options, variance).Fit() : cautious;
}

}  // namespace banditd
