#include "server/policy/models/pending_rewards.h"

#include <algorithm>
#include <cassert>
#include <limits>

#include "server/policy/numeric/tiny.h"

namespace banditd {
namespace {

// A bucket's denominator is at least this fraction of all selections. It is a judgement that
// accepts an underestimate of the far tail, where one reward over a few selections would be a wild
// estimate.
constexpr double kMinAtRiskFraction = 0.05;

double Selections(const Period& period, int arm) {
  return static_cast<double>(
      (arm == kNoArm ? period.arms.Total() : period.arms.Get(arm)).selections);
}

double Age(const Period& period, Millis now) { return static_cast<double>(now - period.middle()); }

// Estimates F from right-censored delays, given the selections of `arm` (kNoArm for all arms):
//   at_risk(bucket) = sum over periods of selections * ElapsedFraction(bucket, age)
//   rate(bucket) = count(bucket) / at_risk(bucket)
//   CumulativeRate(age) = sum over buckets of rate(bucket) * ElapsedFraction(bucket, age)
//   Cdf(age) = CumulativeRate(age) / CumulativeRate(max_age)
// The cumulative rate is a grouped Nelson-Aalen estimate of the mean number of rewards by each age,
// so a selection stays at risk after its reward. The floor on at_risk is the project's own.
class NelsonAalen {
 public:
  NelsonAalen(const History& history, const Delays& delays, int arm, Millis now) {
    const std::vector<Period>& periods = history.periods();
    // older[i] is the number of selections in the periods before i.
    std::vector<double> older(periods.size() + 1);
    for (size_t i = 0; i < periods.size(); ++i) {
      older[i + 1] = older[i] + Selections(periods[i], arm);
      if (older[i] == 0) max_age_ = Age(periods[i], now);
    }
    const double min_at_risk = std::max(kMinAtRiskFraction * older.back(), kTiny);

    // The periods from `first_partial` on are too young to have passed the whole bucket.
    size_t first_partial = periods.size();
    double cumulative_rate = 0;
    for (const auto& [bucket, count] : delays) {
      const size_t previous_partial = first_partial;
      while (first_partial > 0 && ElapsedFraction(bucket, Age(periods[first_partial - 1], now)) < 1)
        --first_partial;
      double at_risk = older[first_partial];
      for (size_t i = first_partial; i < previous_partial; ++i) {
        at_risk += (older[i + 1] - older[i]) * ElapsedFraction(bucket, Age(periods[i], now));
      }
      steps_.push_back(
          {bucket, cumulative_rate, static_cast<double>(count) / std::max(at_risk, min_at_risk)});
      cumulative_rate += steps_.back().rate;
    }
    rate_at_max_age_ = CumulativeRate(max_age_);
  }

  double max_age() const { return max_age_; }

  // Returns F(age), taking F to be 1 at the age of the oldest selection.
  double Cdf(double age) const {
    return rate_at_max_age_ > 0 ? std::min(1.0, CumulativeRate(age) / rate_at_max_age_) : 1;
  }

 private:
  struct Step {
    int bucket;
    double rate_before;
    double rate;
  };

  double CumulativeRate(double age) const {
    const auto after =
        std::ranges::upper_bound(steps_, DelayBucket(static_cast<Millis>(age)), {}, &Step::bucket);
    if (after == steps_.begin()) return 0;
    const Step& step = *std::prev(after);
    return step.rate_before + step.rate * ElapsedFraction(step.bucket, age);
  }

  std::vector<Step> steps_;
  double max_age_ = 0;
  double rate_at_max_age_ = 0;
};

}  // namespace

// This extrapolation is the project's own, and is exact for exponential delays. The second half of
// max_age brought `decay` times the rewards of the first half. If each further half does the same,
// the geometric series shows that 1 - decay^2 of all rewards come within max_age, so
//   ratio = selections / (effective_selections * (1 - decay^2)) - 1
double PendingRewardRatio(const History& history, const Delays& delays, int source, int arm,
                          Millis now) {
  assert(source == arm || source == kNoArm);
  if (AreImmediate(delays)) return 0;
  const NelsonAalen distribution(history, delays, source, now);
  double selections = 0;
  double effective_selections = 0;
  for (const Period& period : history.periods()) {
    selections += Selections(period, arm);
    effective_selections += Selections(period, arm) * distribution.Cdf(Age(period, now));
  }
  const double first_half = distribution.Cdf(distribution.max_age() / 2);
  if (first_half <= 0.5 || effective_selections <= 0)
    return std::numeric_limits<double>::infinity();
  const double decay = (1 - first_half) / first_half;
  return selections / effective_selections / (1 - decay * decay) - 1;
}

}  // namespace banditd
