#include "server/engine/allocator.h"

#include <cmath>
#include <thread>

#include "server/engine/limits.h"
#include "server/engine/query_builder.h"
#include "server/engine/status_macros.h"
#include "server/engine/text.h"
#include "server/engine/validation.h"

namespace banditd {
namespace {

// The room kept for each item of a batch: enough for any error, or for an id with its other fields.
constexpr size_t kItemBytes = 224;
constexpr size_t kMostWorkAtOnce = 100'000;
constexpr double kLargestBid = 1e18;

absl::Status CheckRequest(const v1::ChooseArmRequest& request) {
  if (request.experiment().empty()) return Invalid("experiment", "is empty; give its name");
  for (const auto& [arm, bid] : request.bids()) {
    if (bid >= 0 && bid <= kLargestBid) continue;
    return CheckRange(absl::StrCat("bids[", Quote(arm), "]"), bid, 0, kLargestBid);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckBatchSize(int items) {
  if (items <= kMostBatchItems) return absl::OkStatus();
  return Invalid("requests", "has ", FormatCount(items), " items; the limit is ",
                 FormatCount(kMostBatchItems));
}

void SetError(const absl::Status& status, v1::Error& error) {
  error.set_code(status.raw_code());
  error.set_message(std::string(status.message()));
}

absl::Status Allocator::Choose(std::span<const v1::ChooseArmRequest* const> requests,
                               std::span<v1::ChooseArmResponse* const> responses) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Keyring> keyring, loop_.keyring());
  thread_local Random random(SecureRandom());
  const Millis now = loop_.Now();
  const uint64_t first = counter_.fetch_add(requests.size(), std::memory_order_relaxed);
  uint64_t counter = first;
  size_t room = kMostMessageBytes - requests.size() * kItemBytes;

  size_t next = 0;
  const auto respond = [&](const Definition& definition, const Answer& answer, Decision& decision) {
    const v1::ChooseArmRequest& request = *requests[next];
    v1::ChooseArmResponse& response = *responses[next++];
    if (answer.refusal != nullptr) return SetError(*answer.refusal, *response.mutable_error());
    response.set_reason(answer.reason);
    if (answer.arm == kNoArm) return;
    const v1::Arm& arm = definition.arm(answer.arm);
    response.set_arm(arm.name());
    if (!arm.payload().empty()) response.set_payload(arm.payload());
    response.set_probability(answer.probability);
    decision.process = loop_.process();
    decision.counter = counter++;
    response.set_decision_id(keyring->Seal(decision));
    room -= arm.name().size() + arm.payload().size() + kIdBytesPerFeature * request.context_size();
    if (journal_ != nullptr)
      journal_->NoteDecision(definition, answer, decision, request, response);
  };
  const auto decide_run = [&]() -> absl::Status {
    const std::string& name = requests[next]->experiment();
    RETURN_IF_ERROR(CheckRequest(*requests[next]));
    ASSIGN_OR_RETURN(const ExperimentPtr experiment, loop_.registry().Find(name));
    size_t end = next + 1;
    while (end < requests.size() && requests[end]->experiment() == name &&
           (requests[end]->bids().empty() || CheckRequest(*requests[end]).ok())) {
      ++end;
    }
    while (next < end) {
      if (experiment->Decide(
              {requests.subspan(next, end - next), now, random, room, kMostWorkAtOnce}, respond) >
          0) {
        // The commit thread may be waiting for the shard.
        if (next < end && !QueryBuilder::IsPlain(*requests[next])) std::this_thread::yield();
        continue;
      }
      const absl::Status full = absl::ResourceExhaustedError(
          "the response would pass 4 MiB; send fewer requests in a batch");
      while (next < end) SetError(full, *responses[next++]->mutable_error());
    }
    return absl::OkStatus();
  };
  while (next < requests.size()) {
    const absl::Status status = decide_run();
    if (!status.ok()) SetError(status, *responses[next++]->mutable_error());
  }
  loop_.meters().decisions.Add(0, static_cast<int64_t>(counter - first));
  return absl::OkStatus();
}

template <typename Request>
absl::Status Allocator::Submit(std::span<const Request* const> requests,
                               CommitLoop::ClaimsDone done) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Keyring> keyring, loop_.keyring());
  const Millis now = loop_.Now();
  std::vector<Claim> claims(requests.size());
  for (size_t i = 0; i < claims.size(); ++i) {
    Claim& claim = claims[i];
    claim.received = now;
    claim.weight += requests[i]->decision_id().size() / 1024;
    if constexpr (std::is_same_v<Request, v1::RecordRewardRequest>) {
      if (requests[i]->has_reward()) claim.reward = requests[i]->reward();
    } else {
      claim.kind = Claim::Kind::kImpression;
    }
    absl::StatusOr<Decision> decision = keyring->Open(requests[i]->decision_id());
    if (!decision.ok()) {
      // Cut off from the store, this server may have missed the key that sealed a good id.
      const absl::Status reachable = loop_.CheckReachable();
      claim.result = reachable.ok() ? decision.status() : reachable;
    } else if (!std::isfinite(claim.reward.value_or(0))) {
      claim.result = Invalid("reward", "is ", *claim.reward, "; give a finite number");
    } else {
      claim.decision = *std::move(decision);
    }
  }
  if (journal_ != nullptr) {
    std::vector<std::string> ids;
    ids.reserve(requests.size());
    for (size_t i = 0; i < claims.size(); ++i)
      ids.push_back(claims[i].result.ok() ? requests[i]->decision_id() : "");
    done = [journal = journal_, ids = std::move(ids),
            answer = std::move(done)](std::vector<Claim>& settled) {
      journal->NoteClaims(settled, ids);
      answer(settled);
    };
  }
  loop_.Submit(std::move(claims), std::move(done));
  return absl::OkStatus();
}

absl::Status Allocator::Record(std::span<const v1::RecordRewardRequest* const> requests,
                               CommitLoop::ClaimsDone done) {
  return Submit(requests, std::move(done));
}

absl::Status Allocator::Record(std::span<const v1::RecordImpressionRequest* const> requests,
                               CommitLoop::ClaimsDone done) {
  return Submit(requests, std::move(done));
}

}  // namespace banditd
