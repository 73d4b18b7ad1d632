#include "server/engine/api/choose_task.h"

#include <chrono>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "server/base/invalid.h"
#include "server/base/secure_random.h"
#include "server/engine/definition/limits.h"
#include "server/engine/serving/decide.h"

namespace banditd {
namespace {

using Steady = std::chrono::steady_clock;

// The limit on the cost of the decisions under one lock of a shard. It keeps the commit thread from
// waiting more than a few milliseconds.
constexpr size_t kMaxWorkAtOnce = 30'000;
// A full batch of plain requests ends within one turn.
constexpr auto kTurn = std::chrono::milliseconds(3);
// Copying and serialising this much takes about a third of a turn.
constexpr size_t kBulkyBytes = size_t{1} << 20;
// The clock is read after about this much work, beside which it costs nothing.
constexpr size_t kWorkPerClockReading = 2000;

size_t CountIds(std::span<const ChooseRequest> requests) {
  size_t count = 0;
  for (const ChooseRequest& request : requests) count += CountSlots(request);
  return count;
}

}  // namespace

void SetError(const absl::Status& status, v1::Error& error) {
  error.set_code(status.raw_code());
  error.set_message(std::string(status.message()));
}

ChooseTask::ChooseTask(const EngineParts& parts, std::shared_ptr<const Keyring> keyring,
                       const Scope& scope, std::span<const ChooseRequest> requests,
                       std::span<v1::ChooseArmResponse* const> responses)
    : parts_(parts),
      keyring_(std::move(keyring)),
      scope_(scope),
      requests_(requests),
      responses_(responses),
      counter_(parts.id_counter.Reserve(CountIds(requests))),
      spare_bytes_(kMaxMessageBytes - requests.size() * kResponseOverheadBytes) {}

std::optional<PlanSize> ChooseTask::TakeTurn() {
  const Turnstile::Pass pass(requests_.size() > 1 ? &parts_.commit_loop.deciders() : nullptr);
  const Millis now = parts_.clock.Now();
  const absl::Cleanup count = [this, first = counter_] {
    parts_.telemetry.decisions.Add(0, static_cast<int64_t>(counter_ - first));
  };
  const auto deadline = requests_.size() > 1 ? Steady::now() + kTurn : Steady::time_point::max();
  const bool is_first = !std::exchange(had_turn_, true);
  size_t work = 0;
  const auto must_yield = [&](size_t more_work) {
    work += more_work;
    if (done() || work < kWorkPerClockReading) return false;
    work = 0;
    return Steady::now() > deadline;
  };
  while (!done()) {
    const Groups groups = FindPlannedGroups();
    if (groups.empty()) {
      if (const PlanSize size = NextPlanSize(); size != PlanSize::kSmall) return size;
      PrepareNext();
      if (must_yield(kWorkPerClockReading)) return std::nullopt;
    }
    for (const Group& group : groups) {
      if (is_first && IsBulky(group)) return std::nullopt;
      while (next_ < group.end) {
        if (must_yield(DecideSome(group, now))) return std::nullopt;
      }
    }
  }
  return std::nullopt;
}

void ChooseTask::PrepareNext() {
  const absl::string_view name = requests_[next_].experiment;
  if (!scope_.Has(name)) return FailUpTo(EndOfGroup(next_), scope_.Refusal());
  absl::StatusOr<ExperimentPtr> experiment =
      name.empty() ? Invalid("experiment", "is empty; give its name") : parts_.registry.Find(name);
  if (!experiment.ok()) return FailUpTo(EndOfGroup(next_), experiment.status());
  prepared_ = *std::move(experiment);
  prepared_->EnsurePlan();
}

void ChooseTask::CopyResponseList() {
  copied_responses_.assign(responses_.begin(), responses_.end());
  responses_ = copied_responses_;
}

size_t ChooseTask::EndOfGroup(size_t first) const {
  const absl::string_view name = requests_[first].experiment;
  size_t end = first + 1;
  while (end < requests_.size() && requests_[end].experiment == name) ++end;
  return end;
}

// Returns the next few groups, up to the first whose experiment is not awake with a plan.
ChooseTask::Groups ChooseTask::FindPlannedGroups() const {
  Groups groups;
  absl::InlinedVector<absl::string_view, kMaxGroupsAtOnce> names;
  for (size_t next = next_; next < requests_.size() && groups.size() < kMaxGroupsAtOnce;) {
    names.push_back(requests_[next].experiment);
    next = EndOfGroup(next);
    groups.push_back({next});
  }
  if (names.size() > 1) parts_.registry.Prefetch(names);
  for (size_t i = 0; i < groups.size(); ++i) {
    ExperimentPtr& experiment = groups[i].experiment;
    if (scope_.Has(names[i])) experiment = parts_.registry.FindAwake(names[i]);
    if (experiment == nullptr || !experiment->shards().has_snapshot()) groups.resize(i);
  }
  if (groups.size() < 2) return groups;
  for (const auto prefetch : {&Shards::PrefetchObjects, &Shards::PrefetchTables}) {
    for (const Group& group : groups) std::invoke(prefetch, group.experiment->shards());
  }
  return groups;
}

PlanSize ChooseTask::NextPlanSize() const {
  const absl::string_view name = requests_[next_].experiment;
  // It is asked in this order because another thread may be waking the experiment.
  const PlanSize sleeping = parts_.registry.SleepingSize(name);
  const ExperimentPtr awake = parts_.registry.FindAwake(name);
  return awake == nullptr ? sleeping : awake->replanner().plan_size();
}

bool ChooseTask::IsBulky(const Group& group) const {
  const size_t count = (group.end - next_) * CountSlots(requests_[next_]);
  return count * kMaxPayloadBytes > kBulkyBytes &&
         count * group.experiment->definition()->largest_arm_bytes() > kBulkyBytes;
}

size_t ChooseTask::DecideSome(const Group& group, Millis now) {
  thread_local Random random(SecureRandom());
  size_t work = 0;
  const DecideInput batch{requests_.subspan(next_, group.end - next_),
                          now,
                          random,
                          spare_bytes_,
                          kMaxWorkAtOnce,
                          keyring_.get()};
  const auto respond = [&](const Definition& definition, Answer& answer) {
    work += CostOf(requests_[next_], definition);
    Respond(definition, answer);
  };
  if (Decide(*group.experiment, batch, respond) == 0) {
    FailUpTo(group.end, absl::ResourceExhaustedError(
                            "the response would pass 4 MiB; send fewer requests in a batch"));
  }
  // The commit thread may be waiting for the shard.
  if (next_ < group.end && !requests_[next_].IsBare()) std::this_thread::yield();
  return work;
}

void ChooseTask::Respond(const Definition& definition, Answer& answer) {
  const ChooseRequest& request = requests_[next_];
  v1::ChooseArmResponse& response = *responses_[next_++];
  if (!answer.status.ok()) return SetError(answer.status, *response.mutable_error());
  response.set_reason(answer.reason);
  if (answer.has_arm()) {
    SetArm(definition, answer, response);
    if (answer.is_decision) {
      IssueId(answer, response);
      if (parts_.decision_log != nullptr)
        parts_.decision_log->LogDecision(definition, answer, request, response, 0);
    } else if (answer.has_visitor) {
      response.set_decision_id(answer.visitor.sticky.decision_id);
    }
  }
  if (request.slots > 0) RespondWithSlots(definition, answer, request, response);
  // A caller may keep whatever string comes back, so a preview must not lose it.
  if (answer.reason == v1::ChooseArmResponse::PREVIEW && definition.campaign().has_visitors() &&
      request.visitor.size() <= kMaxVisitorBytes) {
    response.set_visitor(request.visitor.data(), request.visitor.size());
    spare_bytes_ -= request.visitor.size();
  }
  if (!answer.has_visitor) return;
  // Only a sticky decision that has just been made lacks its id.
  if (std::string& id = answer.visitor.sticky.decision_id; id.empty()) id = response.decision_id();
  response.set_visitor(answer.visitor.Seal(*keyring_, definition, answer.decision.time));
  spare_bytes_ -= response.visitor().size();
}

void ChooseTask::SetArm(const Definition& definition, const Placement& placement,
                        v1::ChooseArmResponse& response) {
  const Definition::Label& arm = definition.label(placement.decision.arm);
  response.set_arm(arm.name);
  if (!arm.payload.empty()) response.set_payload(arm.payload.data(), arm.payload.size());
  response.set_probability(placement.probability);
  // The context has an intercept, and perhaps a last dimension, beside its features.
  const size_t features = std::max<size_t>(placement.decision.sections.context.size(), 2) - 2;
  spare_bytes_ -= arm.name.size() + arm.payload.size() + kIdBytesPerFeature * features;
}

void ChooseTask::IssueId(Placement& placement, v1::ChooseArmResponse& response) {
  placement.decision.process = parts_.id_counter.process();
  placement.decision.counter = counter_++;
  response.set_decision_id(keyring_->Seal(placement.decision));
}

void ChooseTask::RespondWithSlots(const Definition& definition, Answer& answer,
                                  const ChooseRequest& request, v1::ChooseArmResponse& response) {
  const auto add_slot = [&](const Placement& placement) -> v1::ChooseArmResponse& {
    v1::ChooseArmResponse& slot = *response.add_slots();
    slot.set_reason(placement.reason);
    SetArm(definition, placement, slot);
    return slot;
  };
  // A preview is in the first slot too, where such a caller looks for it.
  if (answer.has_arm()) add_slot(answer);
  for (Placement& placement : answer.slots()) IssueId(placement, add_slot(placement));
  // Beside its text, a slot has a probability, a reason, and the tags and lengths of its fields.
  constexpr size_t kSlotBytes = 32;
  for (const v1::ChooseArmResponse& slot : response.slots())
    spare_bytes_ -=
        kSlotBytes + std::min(slot.decision_id().size(), kResponseOverheadBytes - kSlotBytes);
  for (int i = 0; parts_.decision_log != nullptr && i < std::ssize(answer.slots()); ++i)
    parts_.decision_log->LogDecision(definition, answer.slots()[i], request, response, i);
}

void ChooseTask::FailUpTo(size_t end, const absl::Status& status) {
  while (next_ < end) SetError(status, *responses_[next_++]->mutable_error());
}

}  // namespace banditd
