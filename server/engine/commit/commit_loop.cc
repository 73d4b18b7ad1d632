#include "server/engine/commit/commit_loop.h"

#include <algorithm>
#include <cstdint>
#include <future>
#include <iterator>
#include <optional>
#include <utility>

#include "server/base/status_macros.h"
#include "server/engine/commit/answer_feedback.h"

namespace banditd {
namespace {

using Steady = std::chrono::steady_clock;

// How long a stopping server retries its last commit. It is short enough to fit in the grace
// periods of systemd and Kubernetes.
constexpr auto kLastCommitTimeout = std::chrono::seconds(5);
constexpr auto kLastCommitRetryInterval = std::chrono::milliseconds(100);

// It is well above the age of a checkpoint, so that an experiment is not woken just for that.
constexpr Millis kSleepAfter = 30 * kSecond;

void FailAll(std::vector<FeedbackEvent>& events, const absl::Status& status) {
  for (FeedbackEvent& event : events) {
    // A fault in the event itself stands, whatever became of the commit.
    if (!absl::IsInvalidArgument(event.result.status())) event.result = status;
  }
}

bool HasUncommitted(const Experiment& experiment) {
  return experiment.statistics().HasUncommitted();
}

}  // namespace

CommitLoop::CommitLoop(const Parts& parts, const Options& options)
    : parts_(parts),
      tick_(options.tick),
      queue_(options.max_queued_events),
      follower_(parts.registry, parts.keyring, options.max_dedup_bytes),
      maintenance_(parts.store, follower_, parts.clock) {}

CommitLoop::~CommitLoop() { Stop().IgnoreError(); }

absl::Status CommitLoop::Start() {
  absl::Status status = maintenance_.Refresh();
  if (status.ok()) status = maintenance_.Tick();
  if (!status.ok() && !absl::IsUnavailable(status)) return status;
  parts_.health.Record(status, /*wrote=*/false).IgnoreError();
  FollowEdits();
  thread_ = std::thread(&CommitLoop::Loop, this);
  return absl::OkStatus();
}

absl::Status CommitLoop::Stop() {
  if (!queue_.Close() || !thread_.joinable()) return absl::OkStatus();
  thread_.join();
  parts_.planner.Drain();  // Some rewards may be answered there.
  return CommitLastCounts();
}

void CommitLoop::Submit(std::vector<FeedbackEvent> events, FeedbackCallback done) {
  CommitQueue::Submission submission{std::move(events), std::move(done)};
  if (std::ranges::any_of(submission.events, &FeedbackEvent::is_valid)) {
    absl::Status status = parts_.health.CheckReachable();
    if (status.ok()) status = queue_.Push(submission);
    if (status.ok()) return;
    FailAll(submission.events, status);
  }
  submission.done(submission.events);
}

absl::Status CommitLoop::Transact(TransactionBody body, Store::Access access) {
  RETURN_IF_ERROR(parts_.health.Explain(parts_.health.CheckReachable()));
  ASSIGN_OR_RETURN(std::future<absl::Status> result, queue_.Push(access, body));
  return result.get();
}

void CommitLoop::Loop() {
  auto next_tick = Steady::now() + tick_;
  while (std::optional<CommitQueue::Work> work = queue_.Pop(next_tick)) {
    if (!work->submissions.empty()) CommitFeedback(work->submissions);
    if (auto& operation = work->operation) {
      absl::Status result = parts_.health.Explain(CommitOperation(*operation));
      FollowEdits();
      operation->result.set_value(std::move(result));
    }
    if (Steady::now() >= next_tick) {
      next_tick = Steady::now() + tick_;
      deciders_.Turn(/*on=*/true);
      Tick();
      deciders_.Turn(/*on=*/false);
    }
    FollowEdits();
  }
}

// Leases come before the plans that will draw on them, so that the first request finds one.
void CommitLoop::FollowEdits() {
  const std::vector<ExperimentPtr> edited = follower_.TakeRedefined();
  std::vector<ExperimentPtr> budgeted;
  std::ranges::copy_if(edited, std::back_inserter(budgeted), &Experiment::has_budgets);
  for (const uint64_t uid : parts_.registry.TakeNewlyBudgeted()) {
    if (ExperimentPtr added = parts_.registry.FindByUid(uid).value_or(nullptr))
      budgeted.push_back(std::move(added));
  }
  // One commit must not lease twice from the same sums.
  std::ranges::sort(budgeted);
  budgeted.erase(std::unique(budgeted.begin(), budgeted.end()), budgeted.end());
  if (!budgeted.empty() && parts_.health.CheckReachable().ok())
    parts_.health.Record(maintenance_.RenewLeases(budgeted), /*wrote=*/false).IgnoreError();
  for (const ExperimentPtr& experiment : budgeted) experiment->leases().MarkReady();
  for (const ExperimentPtr& experiment : edited) parts_.planner.AfterEdit(experiment);
}

void CommitLoop::Tick() {
  parts_.clock.Check(std::nullopt);
  // After a failure, catching up may take long, so it is done first and without the write lock.
  absl::Status status;
  if (!parts_.health.CheckReachable().ok()) status = maintenance_.Refresh();
  const int64_t position = follower_.position();
  if (status.ok()) status = maintenance_.Tick();
  parts_.health.Record(status, /*wrote=*/follower_.position() != position).IgnoreError();
  parts_.planner.PutIdleToSleep(parts_.clock.Now() - kSleepAfter);
}

void CommitLoop::CommitFeedback(std::vector<CommitQueue::Submission>& submissions) {
  std::vector<FeedbackEvent*> events;
  for (auto& submission : submissions) {
    WakeExperiments(parts_.registry, submission.events);
    for (FeedbackEvent& event : submission.events) events.push_back(&event);
  }
  std::vector<ExperimentPtr> touched;
  if (const absl::Status status = CommitEvents(events, touched); !status.ok()) {
    for (auto& submission : submissions) FailAll(submission.events, status);
  }
  AnswerAfterReplanning(std::move(submissions), std::move(touched), parts_.planner);
}

absl::Status CommitLoop::CommitEvents(std::span<FeedbackEvent* const> events,
                                      std::vector<ExperimentPtr>& touched) {
  RETURN_IF_ERROR(parts_.health.CheckReachable());
  const auto start = Steady::now();
  const absl::Status result =
      Transaction::Execute(parts_.store, follower_, parts_.clock, Store::Access::kWrite,
                           [&](Transaction& transaction) -> absl::Status {
                             ASSIGN_OR_RETURN(touched, CountFeedback(transaction, events));
                             return absl::OkStatus();
                           });
  parts_.commit_latency.AddSince(start);
  return parts_.health.Record(result, /*wrote=*/true);
}

absl::Status CommitLoop::CommitOperation(const CommitQueue::Operation& operation) {
  RETURN_IF_ERROR(parts_.health.CheckReachable());
  absl::Status refusal;
  const absl::Status result = Transaction::Execute(
      parts_.store, follower_, parts_.clock, operation.access,
      [&](Transaction& transaction) { return refusal = operation.body(transaction); });
  // A request that the body refused says nothing of the store's health.
  if (!refusal.ok() && !absl::IsUnavailable(refusal)) return refusal;
  return parts_.health.Record(result, /*wrote=*/operation.access == Store::Access::kWrite);
}

absl::Status CommitLoop::CommitLastCounts() {
  const auto leasing = parts_.registry.Awake(
      [](const Experiment& experiment) { return !experiment.leases().empty(); });
  // The log may hold a grant whose commit seemed to fail.
  if (!leasing.empty()) maintenance_.Refresh().IgnoreError();
  for (const ExperimentPtr& experiment : leasing)
    experiment->shards().AddUncommitted(experiment->leases().Close());
  const auto deadline = Steady::now() + kLastCommitTimeout;
  while (!parts_.registry.Awake(HasUncommitted).empty()) {
    absl::Status status = maintenance_.Tick();
    if (status.ok()) continue;
    if (absl::IsFailedPrecondition(status) || Steady::now() >= deadline) return status;
    std::this_thread::sleep_for(kLastCommitRetryInterval);
  }
  return absl::OkStatus();
}

}  // namespace banditd
