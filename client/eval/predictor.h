#pragma once

#include <optional>
#include <span>
#include <vector>

#include "client/eval/estimator.h"
#include "client/eval/reward_model.h"

namespace banditd {

// Predicts each arm's payoff from the earlier rows. One model learns the reward for each decision,
// and a second learns how often a decision is not counted. Not thread-safe.
class Predictor {
 public:
  // `schema` must outlive this.
  explicit Predictor(const RowSchema& schema) : schema_(schema), rewards_(schema) {}

  bool ignores_features() const { return rewards_.ignores_features(); }

  // Returns the expected payoff of each of `arms`, and then trains on the row. The result is valid
  // until the next call.
  std::span<const Payoff> PredictAndLearn(const Row& row, bool counted, int chosen,
                                          std::span<const int> arms);

 private:
  const RowSchema& schema_;
  RewardModel rewards_;
  // This starts at the first row that is not counted, so most logs never pay for it.
  std::optional<RewardModel> uncounted_;
  Row uncounted_row_;
  std::vector<double> means_;
  std::vector<Payoff> payoffs_;
};

}  // namespace banditd
