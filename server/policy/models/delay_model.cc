#include "server/policy/models/delay_model.h"

#include <algorithm>
#include <utility>

#include "server/policy/models/delay_curves.h"
#include "server/policy/numeric/logistic.h"

namespace banditd {

namespace {

using Eigen::ArrayXf;

// No smooth curve is exactly right, so an arm's delays count as at most this many rewards in
// choosing among them. It is a judgement, which is still enough to tell the shapes apart.
constexpr float kMaxShapeEvidence = 400;
// The shared curve's prior falls by this much, in logarithms, for each bucket by which its scale
// exceeds the oldest selection's age. It halves in each two octaves, which is a judgement.
constexpr float kUnseenScalePenalty = 0.17F;
// An arm's own scale has a Cauchy prior around the shared median, this many buckets wide.
constexpr float kOwnScaleWidth = 3;
// In an experiment whose arms are alike, an arm has a curve of its own with the first probability,
// and otherwise with the second. The third is the prior probability of the latter. These are
// judgements, checked on the worlds of tests/bench/regret_bench.cc.
constexpr double kOwnIfAlike = 0.01;
constexpr double kOwnIfUnlike = 0.7;
constexpr double kUnlike = 0.15;
// The shape of the Gamma prior on an arm's rate of rewards. It is wider than arms usually are, so
// that a poor arm is not long taken for a slow one.
constexpr float kRateShape = 3;
// The prior's mean and the arms' curves are estimated in turn, this many times.
constexpr int kPasses = 3;
// A tail whose logarithm has this variance is half supported. It is a standard deviation of 14%.
constexpr double kSupportedTailVariance = 0.02;

// A burst shows in the periods that should have under this share of their rewards, and is accepted
// at this log likelihood ratio. Both are judgements.
constexpr double kYoungShare = 0.2;
constexpr double kBurstLogRatio = 8;
// They must also have this share of the usual rate, which a mere rise in the rate cannot give them.
constexpr double kMinBurstShare = 0.6;

// These only keep logarithms and exponentials finite.
constexpr float kTinyFloat = 1e-9F;
constexpr float kMinLogWeight = -40;

// Turns log weights into probabilities, and returns the logarithm of their sum.
double Normalize(ArrayXf& log_weights) {
  const float greatest = log_weights.maxCoeff();
  log_weights = (log_weights - greatest).max(kMinLogWeight).exp();
  const float total = log_weights.sum();
  log_weights /= total;
  return greatest + std::log(total);
}

// One arm's delays, or all arms', against each of the smooth curves.
struct CurveFit {
  CurveFit(const DelayCurves& curves, const ByBucket& counts, const ByBucket& at_risk)
      : rewards(counts.sum()),
        tempering(1 / (1 + rewards / kMaxShapeEvidence)),
        exposures(curves.Exposures(at_risk).max(rewards) + kTinyFloat),
        log_exposures(exposures.log()),
        shape_fit(tempering * (curves.LogLikelihoods(counts) - rewards * log_exposures)) {}

  float rewards;
  float tempering;
  // A selection has one reward at most, so none is below `rewards`. A curve that lies wholly in the
  // future would otherwise explain any delays, by the floor under its shares.
  ArrayXf exposures;
  ArrayXf log_exposures;
  // The tempered log likelihood of the delays, given how many have come.
  ArrayXf shape_fit;
};

// Returns the negative binomial log likelihood of `rewards`, up to a constant, for each exposure:
//   -rewards * log(1 + prior_exposure / exposure) - kRateShape * log(prior_exposure + exposure)
ArrayXf CountFit(float rewards, const ArrayXf& exposures, float prior_exposure) {
  return -rewards * (prior_exposure / exposures).log1p() -
         kRateShape * (prior_exposure + exposures).log();
}

}  // namespace

class DelayModel::Fitter {
 public:
  Fitter(const PolicyInput& input, int buckets, DelayModel& model)
      : model_(model), counts_(Eigen::MatrixXf::Zero(buckets, input.arms)), at_risk_(counts_) {
    for (const auto& [arm, delays] : input.statistics.delays) {
      for (const auto& [bucket, count] : delays)
        counts_(std::clamp(bucket, 0, buckets - 1), arm) += static_cast<float>(count);
    }
    for (size_t p = 0; p < model.ages_.size(); ++p) {
      const auto [bucket, fraction] = model.ages_[p];
      for (const auto& [arm, sums] : model.history_.periods()[p].arms) {
        const auto selections = static_cast<float>(sums.selections);
        at_risk_(bucket, arm) += selections * fraction;
        if (bucket > 0) at_risk_(bucket - 1, arm) += selections * (1 - fraction);
      }
    }
    for (int k = buckets - 1; k > 0; --k) at_risk_.row(k - 1) += at_risk_.row(k);
    // A crash can lose selections that are rewarded later.
    at_risk_ = at_risk_.cwiseMax(counts_);
  }

  void Fit() {
    const DelayCurves curves(static_cast<int>(counts_.rows()),
                             MedianBucket(counts_.rowwise().sum()));
    FitShared(curves);
    const ArrayXf distance =
        (curves.Scales() - static_cast<float>(MedianBucket(shared_))) / kOwnScaleWidth;
    own_prior_ = -distance.square().log1p();
    own_prior_ -= std::log(own_prior_.exp().sum());

    for (int number = 0; number < counts_.cols(); ++number) {
      if (at_risk_(0, number) == 0) continue;
      Arm arm{number, CurveFit(curves, counts_.col(number), at_risk_.col(number)),
              shared_.dot(at_risk_.col(number)) + kTinyFloat};
      arm.log_exposure = std::log(arm.shared_exposure);
      arm.shared_fit = arm.fit.tempering *
                       (counts_.col(number).dot((shared_.array() + kTinyFloat).log().matrix()) -
                        arm.fit.rewards * arm.log_exposure);
      arms_.push_back(std::move(arm));
    }
    for (int pass = 0; pass < kPasses; ++pass) {
      prior_exposure_ = static_cast<float>(kRateShape / MeanRate());
      UpdateArms();
    }
    Export(curves);
  }

 private:
  struct Arm {
    int number;
    CurveFit fit;
    // The exposure and the tempered log likelihood under the shared curve.
    float shared_exposure;
    double shared_fit = 0;
    // The posterior: of each smooth curve if the arm has its own, and that it has its own.
    ArrayXf weights;
    double own = 0;
    // The posterior mean and variance of the logarithm of its exposure.
    double log_exposure = 0;
    double variance = 0;
  };

  void FitShared(const DelayCurves& curves) {
    const ByBucket counts = counts_.rowwise().sum();
    const ByBucket at_risk = at_risk_.rowwise().sum();
    const CurveFit fit(curves, counts, at_risk);
    const auto [oldest, fraction] = model_.ages_.front();
    ArrayXf weights =
        fit.shape_fit - kUnseenScalePenalty * (curves.Scales() - static_cast<float>(oldest)).max(0);
    Normalize(weights);
    shared_ = CorrectCurve(curves.Mix(weights), counts, at_risk);
    shared_variance_ =
        (weights * (fit.log_exposures - (weights * fit.log_exposures).sum()).square()).sum();
    log_tail_ = -std::log(
        std::clamp(shared_.head(oldest).sum() + fraction * shared_[oldest], kTinyFloat, 1.0F));
  }

  // Returns the arms' mean rate of rewards, with each arm weighted by its precision.
  double MeanRate() const {
    double rewards = 0;
    double exposure = 0;
    for (const Arm& arm : arms_) {
      rewards += arm.fit.rewards;
      exposure += std::exp(arm.log_exposure);
    }
    const double pooled = rewards / exposure;
    rewards = exposure = kTinyFloat;
    for (const Arm& arm : arms_) {
      const double weight =
          1 / (1 + (1 / kRateShape + arm.variance) * pooled * std::exp(arm.log_exposure));
      rewards += weight * arm.fit.rewards;
      exposure += weight * std::exp(arm.log_exposure);
    }
    return rewards / exposure;
  }

  void UpdateArms() {
    std::vector<double> log_bayes_factors;
    double unlike_log_odds = std::log(kUnlike / (1 - kUnlike));
    for (Arm& arm : arms_) {
      arm.weights = own_prior_ + arm.fit.shape_fit +
                    CountFit(arm.fit.rewards, arm.fit.exposures, prior_exposure_);
      const double shared =
          arm.shared_fit +
          CountFit(arm.fit.rewards, ArrayXf::Constant(1, arm.shared_exposure), prior_exposure_)[0];
      log_bayes_factors.push_back(Normalize(arm.weights) - shared);
      const double evidence = Logistic(log_bayes_factors.back());
      unlike_log_odds += std::log(std::lerp(1 - kOwnIfUnlike, kOwnIfUnlike, evidence) /
                                  std::lerp(1 - kOwnIfAlike, kOwnIfAlike, evidence));
    }
    for (size_t i = 0; i < arms_.size(); ++i) {
      Arm& arm = arms_[i];
      const auto own_given = [&](double prior) {
        return Logistic(log_bayes_factors[i] + std::log(prior / (1 - prior)));
      };
      arm.own =
          std::lerp(own_given(kOwnIfAlike), own_given(kOwnIfUnlike), Logistic(unlike_log_odds));
      const ArrayXf shifts = arm.fit.log_exposures - std::log(arm.shared_exposure);
      const double shift = arm.own * (arm.weights * shifts).sum();
      arm.log_exposure = std::log(arm.shared_exposure) + shift;
      arm.variance = std::max(0.0, arm.own * (arm.weights * shifts.square()).sum() - shift * shift);
    }
  }

  // An arm's curve is the mean of the curves, weighted by their posterior and by the rate that each
  // implies. The rate that follows from it is then the posterior mean.
  void Export(const DelayCurves& curves) {
    Eigen::MatrixXf shares = shared_.replicate(1, counts_.cols());
    for (const Arm& arm : arms_) {
      const auto own = static_cast<float>(arm.own);
      const ByBucket mixed = curves.Mix(own * arm.weights / (prior_exposure_ + arm.fit.exposures)) +
                             shared_ * ((1 - own) / (prior_exposure_ + arm.shared_exposure));
      shares.col(arm.number) = own * CorrectCurve(mixed / mixed.sum(), counts_.col(arm.number),
                                                  at_risk_.col(arm.number)) +
                               (1 - own) * mixed / mixed.sum();
      model_.uncertainty_[arm.number] = {arm.variance, (1 - arm.own) * shared_variance_,
                                         (1 - arm.own) * log_tail_};
    }
    model_.cumulative_.setZero(shares.rows() + 1, shares.cols());
    for (Eigen::Index k = 0; k < shares.rows(); ++k)
      model_.cumulative_.row(k + 1) = (model_.cumulative_.row(k) + shares.row(k)).cwiseMin(1);
  }

  DelayModel& model_;
  // These have a row for each bucket and a column for each arm.
  Eigen::MatrixXf counts_;
  Eigen::MatrixXf at_risk_;
  ByBucket shared_;
  double shared_variance_ = 0;
  double log_tail_ = 0;
  ArrayXf own_prior_;
  float prior_exposure_ = 1;
  std::vector<Arm> arms_;
};

double DelayModel::Uncertainty::UnsupportedLogTail() const {
  return log_tail * shared_variance / (shared_variance + kSupportedTailVariance);
}

// A burst is plainest at the moment that it comes, so it is also looked for at the time of the last
// traffic.
DelayModel::DelayModel(const PolicyInput& input) : DelayModel(input, input.now) {
  if (complete_periods_ > 0 || input.now <= input.statistics.as_of) return;
  complete_periods_ = DelayModel(input, input.statistics.as_of).complete_periods_;
  if (complete_periods_ > 0) std::ranges::fill(uncertainty_, Uncertainty());
}

DelayModel::DelayModel(const PolicyInput& input, Millis now)
    : history_(input.statistics.history),
      complete_periods_(history_.periods().size()),
      uncertainty_(input.arms) {
  const Delays delays = input.statistics.delays.Total();
  if (AreImmediate(delays) || history_.periods().empty()) return;
  const google::protobuf::Duration& window = input.experiment.reward().window();
  const int last = std::min(kDelayBuckets - 1,
                            std::max(delays.back().first, DelayBucket(window.seconds() * kSecond +
                                                                      window.nanos() / 1'000'000)));
  size_t rewarded_periods = 0;
  for (const Period& period : history_.periods()) {
    const Millis age = std::max<Millis>(now - period.middle(), 0);
    const int bucket = std::min(DelayBucket(age), last);
    ages_.push_back(
        {bucket, static_cast<float>(ElapsedFraction(bucket, static_cast<double>(age)))});
    if (period.arms.Total().rewards > 0) rewarded_periods = ages_.size();
  }
  Fitter(input, last + 1, *this).Fit();
  complete_periods_ = 0;
  if (!CameInABurst(rewarded_periods)) return;
  complete_periods_ = rewarded_periods;
  std::ranges::fill(uncertainty_, Uncertainty());
}

// Rewards that were uploaded together have delays that follow their decisions' ages, and no curve
// describes them. That shows as young selections with as many rewards as old ones. This is a
// Poisson likelihood ratio test on the young selections' rewards, between the curves and no delay
// at all.
bool DelayModel::CameInABurst(size_t periods) const {
  struct Totals {
    double rewards = 0;
    double selections = 0;
    double exposure = 0;
  };
  Totals all;
  Totals young;
  for (size_t p = 0; p < periods; ++p) {
    for (const auto& [arm, sums] : history_.periods()[p].arms) {
      const double observed = Observed(arm, p);
      const auto add = [&, &cell = sums](Totals& totals) {
        totals.rewards += cell.sum != 0 ? static_cast<double>(cell.rewards) : 0;
        totals.selections += static_cast<double>(cell.selections);
        totals.exposure += static_cast<double>(cell.selections) * observed;
      };
      add(all);
      if (observed < kYoungShare * Observed(arm, 0)) add(young);
    }
  }
  if (young.exposure <= 0 || all.rewards == 0) return false;
  const double if_delayed = all.rewards * young.exposure / all.exposure;
  const double if_burst = all.rewards * young.selections / all.selections;
  return if_burst > if_delayed && young.rewards > kMinBurstShare * if_burst &&
         young.rewards * std::log(if_burst / if_delayed) - (if_burst - if_delayed) > kBurstLogRatio;
}

double DelayModel::ObservedAtAge(int arm, Millis age) const {
  const int bucket = DelayBucket(age);
  if (bucket + 1 >= cumulative_.rows()) return 1;
  return std::lerp(cumulative_(bucket, arm), cumulative_(bucket + 1, arm),
                   static_cast<float>(ElapsedFraction(bucket, static_cast<double>(age))));
}

std::vector<double> DelayModel::PendingSelections() const {
  std::vector<double> pending(uncertainty_.size());
  std::vector<double> scale(pending.size());
  for (size_t arm = 0; arm < scale.size(); ++arm)
    scale[arm] = std::exp(uncertainty_[arm].UnsupportedLogTail());
  for (size_t p = complete_periods_; p < history_.periods().size(); ++p) {
    for (const auto& [arm, sums] : history_.periods()[p].arms)
      pending[arm] +=
          static_cast<double>(sums.selections) * std::max(0.0, 1 - scale[arm] * Observed(arm, p));
  }
  return pending;
}

}  // namespace banditd
