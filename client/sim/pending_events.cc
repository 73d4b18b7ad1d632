#include "client/sim/pending_events.h"

#include "server/base/status_macros.h"
#include "server/engine/ids/counting.h"

namespace banditd {

absl::Status PendingEvents::Add(const Definition& definition, const Decision& decision,
                                const World::UserResponse& user_response, Statistics& delta) {
  const auto ledger = user_response.further.empty() ? nullptr : std::make_shared<Ledger>();
  if (user_response.reward)
    RETURN_IF_ERROR(
        Add(definition, decision, {user_response.reward, user_response.delay}, ledger, delta));
  for (const World::Event& event : user_response.further)
    RETURN_IF_ERROR(
        Add(definition, decision, event, event.metric.empty() ? ledger : nullptr, delta));
  return absl::OkStatus();
}

absl::Status PendingEvents::Add(const Definition& definition, const Decision& decision,
                                const World::Event& event, const std::shared_ptr<Ledger>& ledger,
                                Statistics& delta) {
  ASSIGN_OR_RETURN(const int metric, definition.FindMetric(event.metric));
  const v1::Reward& rule = definition.rule(metric);
  Pending pending{decision.time + event.delay, std::nullopt, metric,
                  HashEventId(event.event_id), decision,     ledger};
  if (event.value) {
    ASSIGN_OR_RETURN(pending.value, RewardValue(rule, event.value));
  }
  if (event.delay == 0) {
    Count(definition, std::move(pending), delta);
  } else if (event.delay <= ToMillis(rule.window()) + (event.value ? 0 : decision.retract_for())) {
    queue_.push(std::move(pending));
  }
  return absl::OkStatus();
}

void PendingEvents::Deliver(const Definition& definition, Millis now, Statistics& delta) {
  for (; !queue_.empty() && queue_.top().arrival <= now; queue_.pop())
    Count(definition, queue_.top(), delta);
}

// Nothing is refused here: a simulated decision has few events, and knows neither 0.1.0 nor a
// restore.
void PendingEvents::Count(const Definition& definition, Pending pending, Statistics& delta) {
  FitToDefinition(definition, pending.decision).IgnoreError();
  Ledger alone;
  Ledger& ledger = pending.ledger == nullptr ? alone : *pending.ledger;
  const Tally before = ledger.Sum();
  if (pending.value) {
    ledger
        .Record(pending.event, *pending.value, DelayBucket(pending.arrival - pending.decision.time),
                definition.rule(pending.metric))
        .IgnoreError();
  } else {
    ledger.Retract(pending.event).IgnoreError();
  }
  CountChange(definition, pending.decision, pending.metric, before, ledger.Sum(), pending.arrival,
              delta);
}

}  // namespace banditd
