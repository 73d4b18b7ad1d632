#include "client/eval/predictor.h"

#include <algorithm>

namespace banditd {
namespace {

// A linear model can predict a probability of zero or less, and the learned policy divides by it.
// The floor is a judgement. The doubly robust estimate corrects whatever error it adds.
constexpr double kMinCounted = 0.01;

}  // namespace

std::span<const Payoff> Predictor::PredictAndLearn(const Row& row, bool counted, int chosen,
                                                   std::span<const int> arms) {
  means_.resize(arms.size());
  payoffs_.resize(arms.size());
  rewards_.PredictAndLearn(row, chosen, arms, means_);
  for (size_t i = 0; i < arms.size(); ++i) payoffs_[i] = {.reward = means_[i]};

  if (!counted && !uncounted_) uncounted_.emplace(schema_);
  if (!uncounted_) return payoffs_;
  uncounted_row_.context = row.context;
  uncounted_row_.reward = counted ? 0 : 1;
  uncounted_->PredictAndLearn(uncounted_row_, chosen, arms, means_);
  for (size_t i = 0; i < arms.size(); ++i)
    payoffs_[i].counted = std::clamp(1 - means_[i], kMinCounted, 1.0);
  return payoffs_;
}

}  // namespace banditd
