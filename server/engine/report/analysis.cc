#include "server/engine/report/analysis.h"

#include <algorithm>

#include "server/engine/definition/leader.h"
#include "server/policy/models/reward_scale.h"

namespace banditd {
namespace {

PolicyInput InputOf(const Definition& definition, const v1::Experiment& view,
                    const Statistics& statistics, std::span<const double> bids,
                    std::span<const int> in_play, Millis now) {
  const PolicyInput own = definition.MakePolicyInput(statistics, std::max(now, statistics.as_of));
  return {
      view,         statistics, in_play, own.arms, own.now, own.evidence_round, own.arms_changed,
      own.absences, {},         bids};
}

}  // namespace

Analysis::Analysis(const Definition& definition, const v1::Experiment& view,
                   const Statistics& statistics, Millis now)
    : winsorized_(Winsorize(statistics)),
      bids_(definition.campaign().TypicalBids(statistics.delivery)),
      in_play_(ArmsInPlay(definition, now)),
      input_(InputOf(definition, view, winsorized_ ? *winsorized_ : statistics, bids_, in_play_,
                     now)) {
  const DelayModel delays(input_);
  if (definition.contextual() && statistics.learned.Total().squares > 0)
    contexts_.emplace(input_, delays, BaseRatePrior::kWeak);
  assessment_ = Assessment::Of(
      input_, delays, contexts_ ? SelectionBias::Of(input_, contexts_->linear()) : SelectionBias());
}

v1::Estimate ToMessage(const Assessment::Estimate& estimate) {
  v1::Estimate message;
  message.set_mean(estimate.mean);
  message.set_low(estimate.low);
  message.set_high(estimate.high);
  return message;
}

}  // namespace banditd
