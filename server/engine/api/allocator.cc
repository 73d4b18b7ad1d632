#include "server/engine/api/allocator.h"

#include <cmath>
#include <thread>

#include "absl/container/inlined_vector.h"
#include "server/base/invalid.h"
#include "server/base/secure_random.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/limits.h"
#include "server/engine/serving/decide.h"
#include "server/engine/serving/stages/draft.h"

namespace banditd {
namespace {

// The room kept in a response for each item of a batch. It is enough for any error, or for an id
// with its other fields.
constexpr size_t kReservedBytesPerItem = 384;
// The limit on requests times active arms under one lock of a shard. It keeps the commit thread
// from waiting more than some milliseconds.
constexpr size_t kMaxWorkAtOnce = 100'000;
// Experiments are looked up and prefetched this many at a time, about as many as the processor's
// first cache holds.
constexpr size_t kMaxGroupsAtOnce = 16;

// Consecutive requests for one experiment, up to before `end`.
struct RequestGroup {
  size_t end;
  absl::StatusOr<ExperimentPtr> experiment;
};
using RequestGroups = absl::InlinedVector<RequestGroup, kMaxGroupsAtOnce>;

// Returns the next few groups, from request `next` on.
RequestGroups FindGroups(Registry& registry, std::span<const v1::ChooseArmRequest* const> requests,
                         size_t next) {
  RequestGroups groups;
  while (next < requests.size() && groups.size() < kMaxGroupsAtOnce) {
    const std::string& name = requests[next++]->experiment();
    while (next < requests.size() && requests[next]->experiment() == name) ++next;
    groups.push_back({next, name.empty() ? Invalid("experiment", "is empty; give its name")
                                         : registry.Find(name)});
  }
  for (const auto prefetch : {&Shards::PrefetchObjects, &Shards::PrefetchTables}) {
    for (const RequestGroup& group : groups) {
      if (groups.size() > 1 && group.experiment.ok())
        std::invoke(prefetch, (*group.experiment)->shards());
    }
  }
  return groups;
}

void CountResults(std::span<const FeedbackEvent> events, Telemetry& telemetry) {
  for (const FeedbackEvent& event : events) {
    auto& results =
        event.kind == FeedbackEvent::Kind::kReward ? telemetry.rewards : telemetry.impressions;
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

void SetError(const absl::Status& status, v1::Error& error) {
  error.set_code(status.raw_code());
  error.set_message(std::string(status.message()));
}

absl::Status Allocator::Choose(std::span<const v1::ChooseArmRequest* const> requests,
                               std::span<v1::ChooseArmResponse* const> responses) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Keyring> keyring, parts_.KeyringIfReady());
  thread_local Random random(SecureRandom());
  const Millis now = parts_.clock.Now();
  const uint64_t first = parts_.id_counter.Reserve(requests.size());
  uint64_t counter = first;
  size_t spare_bytes = kMaxMessageBytes - requests.size() * kReservedBytesPerItem;

  size_t next = 0;
  const auto respond = [&](const Definition& definition, Answer& answer) {
    const v1::ChooseArmRequest& request = *requests[next];
    v1::ChooseArmResponse& response = *responses[next++];
    if (!answer.status.ok()) return SetError(answer.status, *response.mutable_error());
    response.set_reason(answer.reason);
    if (!answer.has_arm()) return;
    Decision& decision = answer.decision;
    const Definition::Label& arm = definition.label(decision.arm);
    response.set_arm(arm.name);
    if (!arm.payload.empty()) response.set_payload(arm.payload.data(), arm.payload.size());
    response.set_probability(answer.probability);
    decision.process = parts_.id_counter.process();
    decision.counter = counter++;
    response.set_decision_id(keyring->Seal(decision));
    spare_bytes -=
        arm.name.size() + arm.payload.size() + kIdBytesPerFeature * request.context_size();
    if (parts_.decision_log != nullptr)
      parts_.decision_log->LogDecision(definition, answer, request, response);
  };
  const auto decide = [&](Experiment& experiment, size_t end) {
    while (next < end) {
      const DecideInput batch{requests.subspan(next, end - next), now, random, spare_bytes,
                              kMaxWorkAtOnce};
      if (Decide(experiment, batch, respond) == 0) {
        return absl::ResourceExhaustedError(
            "the response would pass 4 MiB; send fewer requests in a batch");
      }
      // The commit thread may be waiting for the shard.
      if (next < end && !IsBare(*requests[next])) std::this_thread::yield();
    }
    return absl::OkStatus();
  };

  while (next < requests.size()) {
    for (const auto& [end, experiment] : FindGroups(parts_.registry, requests, next)) {
      const absl::Status status = experiment.ok() ? decide(**experiment, end) : experiment.status();
      while (next < end) SetError(status, *responses[next++]->mutable_error());
    }
  }
  parts_.telemetry.decisions.Add(0, static_cast<int64_t>(counter - first));
  parts_.commit_loop.YieldToCommitThread();
  return absl::OkStatus();
}

template <typename Request>
absl::Status Allocator::Submit(std::span<const Request* const> requests, FeedbackCallback done) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Keyring> keyring, parts_.KeyringIfReady());
  const Millis now = parts_.clock.Now();
  std::vector<FeedbackEvent> events(requests.size());
  for (size_t i = 0; i < events.size(); ++i) {
    FeedbackEvent& event = events[i];
    event.received = now;
    // No real id is this long, but a garbled one stays in memory while the rest of its batch waits.
    event.queue_cost += requests[i]->decision_id().size() / 1024;
    if constexpr (std::is_same_v<Request, v1::RecordRewardRequest>) {
      if (requests[i]->has_reward()) event.reward = requests[i]->reward();
    } else {
      event.kind = FeedbackEvent::Kind::kImpression;
    }
    absl::StatusOr<Decision> decision = keyring->Open(requests[i]->decision_id());
    if (!decision.ok()) {
      // Cut off from the store, this server may have missed the key that sealed a good id.
      const absl::Status reachable = parts_.health.CheckReachable();
      event.result = reachable.ok() ? decision.status() : reachable;
    } else if (const double reward = event.reward.value_or(0); !std::isfinite(reward)) {
      event.result = Invalid("reward", "is ", reward, "; give a finite number");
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
  parts_.commit_loop.Submit(std::move(events), [this, ids = std::move(ids), done = std::move(done)](
                                                   std::vector<FeedbackEvent>& answered) {
    CountResults(answered, parts_.telemetry);
    if (parts_.decision_log != nullptr) parts_.decision_log->LogFeedback(answered, ids);
    done(answered);
  });
  return absl::OkStatus();
}

absl::Status Allocator::Record(std::span<const v1::RecordRewardRequest* const> requests,
                               FeedbackCallback done) {
  return Submit(requests, std::move(done));
}

absl::Status Allocator::Record(std::span<const v1::RecordImpressionRequest* const> requests,
                               FeedbackCallback done) {
  return Submit(requests, std::move(done));
}

}  // namespace banditd
