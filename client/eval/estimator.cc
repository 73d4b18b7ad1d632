#include "client/eval/estimator.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "server/policy/numeric/normal.h"

namespace banditd {
namespace {

// Below these effective sample sizes the normal intervals are flagged as unreliable. They are
// judgements: higher ones would warn about more intervals that are sound.
constexpr double kMinEffectiveSamples = 100;
constexpr double kMinEffectiveRewards = 20;

}  // namespace

void Estimator::Moments::Add(double value) {
  ++count;
  sum += value;
  squares += value * value;
}

double Estimator::Moments::StandardError() const {
  return std::sqrt(std::max(0.0, squares - sum * sum / count) / std::max(count - 1, 1.0) / count);
}

double Estimator::Moments::EffectiveSize() const { return sum > 0 ? sum * sum / squares : 0; }

void Estimator::Ratio::Add(double y, double x) {
  y_.Add(y);
  x_.Add(x);
  products_ += x * y;
}

eval::Evaluation::Estimate Estimator::Ratio::Estimate() const {
  const double n = x_.count;
  const double value = y_.sum / x_.sum;
  // The square is expanded, so that one pass over the rows is enough.
  const double squared_residuals = y_.squares - 2 * value * products_ + value * value * x_.squares;
  const double standard_error =
      std::sqrt(std::max(0.0, squared_residuals) / std::max(n - 1, 1.0) / n) / (x_.sum / n);
  eval::Evaluation::Estimate estimate;
  estimate.set_value(value);
  estimate.set_low(value - kZ95 * standard_error);
  estimate.set_high(value + kZ95 * standard_error);
  return estimate;
}

void Estimator::Add(const Sample& sample) {
  const double weight = sample.weight;
  const auto [reward, counted] = sample.observed;
  if (counted != 0) logged_rewards_.Add(reward);
  all_counted_ &= counted != 0;
  ips_.Add(weight * reward, 1);
  snips_.Add(weight * reward, weight * counted);
  doubly_robust_.Add(
      sample.predicted_value.reward + weight * (reward - sample.predicted.reward),
      sample.predicted_value.counted + weight * (counted - sample.predicted.counted));
  if (!sample.informative) return;
  weights_.Add(weight);
  counted_weights_.Add(weight * counted);
  if (reward != 0) rewarded_weights_.Add(weight);
}

void Estimator::Summarize(eval::Evaluation::Policy& policy) const {
  if (logged_rewards_.count == 0) {
    policy.add_warnings("No decision in the log says anything about it.");
    return;
  }
  policy.set_rows(static_cast<int64_t>(logged_rewards_.count));
  policy.set_logged_mean_reward(logged_rewards_.sum / logged_rewards_.count);
  // A policy none of whose decisions was counted has no mean, whatever the model predicts.
  if (all_counted_ || snips_.defined()) {
    *policy.mutable_ips() = (all_counted_ ? ips_ : snips_).Estimate();
    if (snips_.defined()) *policy.mutable_snips() = snips_.Estimate();
    if (doubly_robust_.defined()) *policy.mutable_doubly_robust() = doubly_robust_.Estimate();
  }
  SummarizeWeights(policy);
}

void Estimator::SummarizeWeights(eval::Evaluation::Policy& policy) const {
  if (weights_.count == 0) {
    policy.add_warnings("No decision had a choice of arms, so the log cannot tell policies apart.");
    return;
  }
  policy.set_mean_weight(weights_.sum / weights_.count);
  policy.set_effective_sample_size(counted_weights_.EffectiveSize());

  // The expected weight is 1 if the logged decisions cover the target policy. The tolerance is
  // three standard errors, within bounds that are judgements: a gap under 0.02 is too small to
  // matter, and one over 0.25 matters however noisy the weights are.
  if (std::abs(policy.mean_weight() - 1) > std::clamp(3 * weights_.StandardError(), 0.02, 0.25)) {
    policy.add_warnings(
        absl::StrFormat("The mean weight is %.2f, not 1: the log rarely or never tried some of its "
                        "choices, or the probabilities are wrong.",
                        policy.mean_weight()));
  }
  if (policy.effective_sample_size() < kMinEffectiveSamples ||
      rewarded_weights_.EffectiveSize() < kMinEffectiveRewards) {
    policy.add_warnings(absl::StrFormat(
        "In effect it rests on %.0f decisions and %.0f rewards, too few to trust the intervals.",
        policy.effective_sample_size(), rewarded_weights_.EffectiveSize()));
  }
}

}  // namespace banditd
