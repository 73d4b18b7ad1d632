#pragma once

#include <optional>
#include <vector>

#include "bandit/v1/report.pb.h"
#include "server/engine/definition/definition.h"
#include "server/policy/models/assessment.h"
#include "server/policy/models/context_model.h"

namespace banditd {

// The models that a report fits to the reward, or to one metric. Arms' priors play no part in them.
class Analysis {
 public:
  // `view` is the experiment, or a metric's view of it. The arguments must outlive this.
  Analysis(const Definition& definition, const v1::Experiment& view, const Statistics& statistics,
           Millis now);
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;

  const PolicyInput& input() const { return input_; }
  // It is null without features, or until there is a reward.
  const ContextModel* contexts() const { return contexts_ ? &*contexts_ : nullptr; }
  const Assessment& assessment() const { return assessment_; }

 private:
  const std::optional<Statistics> winsorized_;
  const std::vector<double> bids_;
  const std::vector<int> in_play_;
  const PolicyInput input_;
  std::optional<ContextModel> contexts_;
  Assessment assessment_;
};

v1::Estimate ToMessage(const Assessment::Estimate& estimate);

// Sets the raw figures that the reports of arms and of metrics share. `sums` are from
// Statistics::Raw(), and `repeats` and `retracted` from the members of those names.
template <typename Message>
void SetRawFigures(v1::Reward::Kind kind, const Sums& sums, const Sums& repeats,
                   const Sums& retracted, Message& message) {
  const double sum = sums.ReportedSum();
  const double values = CountValues(kind, sums);
  if constexpr (requires { message.set_rewards(0); })
    message.set_rewards(sums.rewards + repeats.rewards);
  message.set_reward_sum(sum);
  message.set_mean_reward(values > 0 ? sum / values : 0);
  message.set_retracted_rewards(retracted.rewards);
  message.set_retracted_sum(retracted.sum);
}

}  // namespace banditd
