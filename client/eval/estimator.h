// Off-policy evaluation: estimates what a target policy would have earned, from decisions that were
// logged with their probabilities. With n rows, and the fields of Sample:
//
//   IPS            sum(weight * reward) / n
//   SNIPS          sum(weight * reward) / sum(weight)
//   doubly robust  sum(predicted_value + weight * (reward - predicted)) / n
//
// Inverse propensity scoring (IPS) is the estimator of Horvitz and Thompson (1952). For its
// self-normalised form see Swaminathan and Joachims (2015), "The Self-Normalized Estimator for
// Counterfactual Learning". The third is from Dudik, Langford and Li (2011), "Doubly Robust Policy
// Evaluation and Learning".
//
// If some rows are not counted, as when an ad was not shown, the value is the reward for each
// counted decision. How many are counted depends on the policy, so that is estimated too: each n
// above becomes the same sum with `counted` in place of `reward`. IPS and SNIPS are then both
// sum(weight * reward) / sum(weight * counted).
//
// The 95% intervals use the normal approximation. It is poor when a few rewards have large weights,
// and Summarize() then adds a warning.
#pragma once

#include "client/eval/evaluation.pb.h"

namespace banditd {

// What a decision yields, or is expected to.
struct Payoff {
  double reward = 0;
  // This is 1 if the decision counts towards the mean reward and 0 if not, or its probability.
  double counted = 1;
};

class Estimator {
 public:
  // One logged decision, as the target policy sees it.
  struct Sample {
    // The importance weight: the target policy's probability of the logged arm, divided by the
    // logged probability.
    double weight = 0;
    Payoff observed;
    // A model's payoff for the logged arm, and its mean payoff under the target policy. The model
    // must not have been trained on this row.
    Payoff predicted;
    Payoff predicted_value;
    // Whether the row is evidence about the target policy. One that is not still enters the
    // estimates, but not the mean weight or the effective sample size.
    bool informative = true;
  };

  void Add(const Sample& sample);

  void Summarize(eval::Evaluation::Policy& policy) const;

 private:
  struct Moments {
    double count = 0;
    double sum = 0;
    double squares = 0;

    void Add(double value);
    // Returns the standard error of the mean: sqrt((squares - sum^2 / count) / (count - 1) /
    // count).
    double StandardError() const;
    // Returns Kish's effective sample size, sum^2 / squares.
    double EffectiveSize() const;
  };

  // Estimates E[y] / E[x] as value = sum(y) / sum(x). By the delta method its standard error is
  //   sqrt(sum((y - value * x)^2) / (n - 1) / n) / mean(x).
  // If x is always 1, these are the mean of y and its usual standard error.
  class Ratio {
   public:
    void Add(double y, double x);
    bool defined() const { return x_.sum > 0; }
    eval::Evaluation::Estimate Estimate() const;

   private:
    Moments y_;
    Moments x_;
    double products_ = 0;
  };

  void SummarizeWeights(eval::Evaluation::Policy& policy) const;

  Moments logged_rewards_;
  Ratio ips_;
  Ratio snips_;
  Ratio doubly_robust_;
  bool all_counted_ = true;
  // The weights of the informative rows: of all, of the counted, and of those with a nonzero
  // reward.
  Moments weights_;
  Moments counted_weights_;
  Moments rewarded_weights_;
};

}  // namespace banditd
