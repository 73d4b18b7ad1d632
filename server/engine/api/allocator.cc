#include "server/engine/api/allocator.h"

#include <algorithm>
#include <cmath>

#include "server/base/cores.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

// Returns whether the task goes on. If not, the call is finished.
bool Continues(ChooseTask& task, PendingCall& call) {
  absl::Status status = task.done() ? absl::OkStatus() : call.Prolong();
  if (status.ok() && !task.done()) return true;
  // Once any item is answered, the call succeeds, so that the caller gets that answer.
  if (!status.ok() && task.begun()) task.FailRest(std::exchange(status, absl::OkStatus()));
  call.Finish(status);
  return false;
}

// These copy a request's own fields into its event.
absl::Status ReadRequest(const v1::RecordImpressionRequest& /*request*/, FeedbackEvent& event) {
  event.kind = FeedbackEvent::Kind::kImpression;
  return absl::OkStatus();
}

template <typename Request>
absl::Status ReadNames(const Request& request, FeedbackEvent& event) {
  if (request.metric().empty() && request.event_id().empty()) return absl::OkStatus();
  for (const auto& [field, text] :
       {std::pair("metric", &request.metric()), std::pair("event_id", &request.event_id())}) {
    if (text->size() > kMaxNameBytes)
      return Invalid(field, "has ", text->size(), " bytes; the limit is ", kMaxNameBytes);
  }
  event.metric = request.metric();
  event.event_id = request.event_id();
  return absl::OkStatus();
}

absl::Status ReadRequest(const v1::RetractRewardRequest& request, FeedbackEvent& event) {
  event.kind = FeedbackEvent::Kind::kRetraction;
  return ReadNames(request, event);
}

absl::Status ReadRequest(const v1::RecordRewardRequest& request, FeedbackEvent& event) {
  if (!std::isfinite(request.reward()))
    return Invalid("reward", "is ", request.reward(), "; give a finite number");
  if (request.has_reward()) event.reward = request.reward();
  return ReadNames(request, event);
}

void CountResults(std::span<const FeedbackEvent> events, Telemetry& telemetry) {
  for (const FeedbackEvent& event : events) {
    using enum FeedbackEvent::Kind;
    auto& results = event.kind == kReward       ? telemetry.rewards
                    : event.kind == kImpression ? telemetry.impressions
                                                : telemetry.retractions;
    results.Add(event.result.ok() ? Telemetry::kStatusCodes + *event.result
                                  : event.result.status().raw_code());
  }
}

}  // namespace

absl::Status CheckBatchSize(int items) {
  if (items <= kMaxBatchItems) return absl::OkStatus();
  return Invalid("requests", "has ", FormatCount(items), " items; the limit is ",
                 FormatCount(kMaxBatchItems));
}

Allocator::Allocator(const EngineParts& parts) : parts_(parts), workers_(CoreCount()) {}

void Allocator::Choose(std::span<const ChooseRequest> requests,
                       std::span<v1::ChooseArmResponse* const> responses, PendingCall& call) {
  auto keyring = parts_.KeyringIfReady();
  if (!keyring.ok()) return call.Finish(keyring.status());
  ChooseTask task(parts_, *std::move(keyring), call.scope(), requests, responses);
  const std::optional<PlanSize> awaited_plan = task.TakeTurn();
  if (!Continues(task, call)) return;
  task.CopyResponseList();
  Defer(std::make_shared<ChooseTask>(std::move(task)), awaited_plan, call);
}

void Allocator::Defer(const std::shared_ptr<ChooseTask>& task, std::optional<PlanSize> awaited_plan,
                      PendingCall& call) {
  if (awaited_plan) {
    // The plan is made even if this caller has gone, since the next will need it.
    return parts_.planner.Post(*awaited_plan, [this, task, &call] {
      task->PrepareNext();
      Defer(task, std::nullopt, call);
    });
  }
  workers_.Post([this, task, &call] {
    if (!Continues(*task, call)) return;
    const std::optional<PlanSize> next_plan = task->TakeTurn();
    if (Continues(*task, call)) Defer(task, next_plan, call);
  });
}

// Decoding a large experiment would hold up the commit thread, so the planner does it first.
void Allocator::WakeAndSubmit(std::vector<FeedbackEvent> events, FeedbackCallback done) {
  PlanSize size = PlanSize::kSmall;
  if (parts_.registry.HasLargeSleepers()) {
    for (const uint64_t uid : ExperimentsOf(events))
      size = std::max(size, parts_.registry.SleepingSize(uid));
  }
  if (size == PlanSize::kSmall)
    return parts_.commit_loop.Submit(std::move(events), std::move(done));
  parts_.planner.Post(size, [this, events = std::move(events), done = std::move(done)]() mutable {
    WakeExperiments(parts_.registry, events);
    parts_.commit_loop.Submit(std::move(events), std::move(done));
  });
}

template <typename Request>
absl::Status Allocator::Submit(std::span<const Request* const> requests, FeedbackCallback done,
                               const Scope& scope) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Keyring> keyring, parts_.KeyringIfReady());
  const Millis now = parts_.clock.Now();
  std::vector<FeedbackEvent> events(requests.size());
  for (size_t i = 0; i < events.size(); ++i) {
    FeedbackEvent& event = events[i];
    event.received = now;
    event.scope = &scope;
    // No real id is this long, but a garbled one stays in memory while the rest of its batch waits.
    event.queue_cost += requests[i]->decision_id().size() / 1024;
    const absl::Status fields = ReadRequest(*requests[i], event);
    absl::StatusOr<Decision> decision = parts_.Open(*keyring, requests[i]->decision_id());
    if (!decision.ok()) {
      event.result = decision.status();
    } else if (!fields.ok()) {
      event.result = fields;
    } else {
      event.decision = *std::move(decision);
    }
  }
  std::vector<std::string> ids;
  if (parts_.decision_log != nullptr) {
    ids.reserve(requests.size());
    for (size_t i = 0; i < events.size(); ++i)
      ids.push_back(events[i].is_valid() ? requests[i]->decision_id() : "");
  }
  Record(std::move(events), std::move(ids), std::move(done));
  return absl::OkStatus();
}

void Allocator::Record(std::vector<FeedbackEvent> events, std::vector<std::string> ids,
                       FeedbackCallback done) {
  WakeAndSubmit(std::move(events), [this, ids = std::move(ids),
                                    done = std::move(done)](std::vector<FeedbackEvent>& answered) {
    CountResults(answered, parts_.telemetry);
    if (parts_.decision_log != nullptr) parts_.decision_log->LogFeedback(answered, ids);
    done(answered);
  });
}

absl::Status Allocator::Record(std::span<const v1::RecordRewardRequest* const> requests,
                               FeedbackCallback done, const Scope& scope) {
  return Submit(requests, std::move(done), scope);
}

absl::Status Allocator::Record(std::span<const v1::RetractRewardRequest* const> requests,
                               FeedbackCallback done, const Scope& scope) {
  return Submit(requests, std::move(done), scope);
}

absl::Status Allocator::Record(std::span<const v1::RecordImpressionRequest* const> requests,
                               FeedbackCallback done, const Scope& scope) {
  return Submit(requests, std::move(done), scope);
}

}  // namespace banditd
