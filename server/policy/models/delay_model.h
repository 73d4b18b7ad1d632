// The correction for delayed rewards. A selection of age t counts as F(t) of a selection, where F
// is the distribution function of its arm's delays (Vernade, Cappé and Perchet, "Stochastic Bandit
// Models for Delayed Conversions", 2017). That paper takes F as known. Here each arm either has the
// curve that all arms share, or one of its own, and the posterior averages over those with the
// arm's rate integrated out. So an arm with few rewards so far may be slow, until its delays say
// otherwise. The weak case is a second wave of rewards of which nothing has been seen yet.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <vector>

#include "server/policy/plan.h"

namespace banditd {

// The constructor fits the model. It is immutable after that.
class DelayModel {
 public:
  // What is uncertain in an arm's exposure, which is its selections weighted by Observed().
  struct Uncertainty {
    // The variance of its logarithm that comes from the arm's own curve.
    double own_variance = 0;
    // The same from the shared curve's tail. It moves all arms together, so plans ignore it.
    double shared_variance = 0;
    // The logarithm of the factor by which the shared curve's unseen tail lowers the exposure.
    double log_tail = 0;

    // Returns the part of `log_tail` that the data do not yet support.
    double UnsupportedLogTail() const;
  };

  explicit DelayModel(const PolicyInput& input);

  // Returns the share of an arm's rewards that should have come, for a period of the history.
  double Observed(int arm, size_t period) const {
    if (period < complete_periods_) return 1;
    const auto [bucket, fraction] = ages_[period];
    return std::lerp(cumulative_(bucket, arm), cumulative_(bucket + 1, arm), fraction);
  }
  // The same for a decision of this age.
  double ObservedAtAge(int arm, Millis age) const;
  const Uncertainty& uncertainty(int arm) const { return uncertainty_[arm]; }

  // Returns for each arm the selections whose outcome is still to come.
  std::vector<double> PendingSelections() const;

 private:
  class Fitter;
  // A period's age, as a bucket and the fraction of it that has passed.
  struct Age {
    int bucket;
    float fraction;
  };

  DelayModel(const PolicyInput& input, Millis now);
  bool CameInABurst(size_t periods) const;

  const History& history_;
  // This many of the oldest periods have all their rewards.
  size_t complete_periods_;
  std::vector<Age> ages_;
  // F at the start of each bucket and at the end of the last, with a column for each arm.
  Eigen::MatrixXf cumulative_;
  std::vector<Uncertainty> uncertainty_;
};

}  // namespace banditd
