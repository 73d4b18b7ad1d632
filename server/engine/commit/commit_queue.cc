#include "server/engine/commit/commit_queue.h"

#include <cassert>
#include <utility>

namespace banditd {
namespace {

// Two full batches. A commit of this size is still far shorter than a tick.
constexpr size_t kMaxEventsPerCommit = 8192;
// Each waiting operation blocks a thread, and this is more than a listener has.
constexpr size_t kMaxWaitingOperations = 256;

absl::Status ShuttingDown() { return absl::UnavailableError("the server is shutting down"); }

size_t QueueCostOf(const CommitQueue::Submission& submission) {
  size_t queue_cost = 0;
  for (const FeedbackEvent& event : submission.events) queue_cost += event.queue_cost;
  return queue_cost;
}

}  // namespace

absl::Status CommitQueue::Push(Submission& submission) {
  assert(!submission.events.empty());
  const bool rewards = submission.events.front().kind == FeedbackEvent::Kind::kReward;
  const size_t queue_cost = QueueCostOf(submission);
  {
    const Lock lock(mutex_);
    if (closed_) return ShuttingDown();
    if (queued_events_ + queue_cost > max_events_ / (rewards ? 1 : 2))
      return absl::ResourceExhaustedError("too much is waiting for the store; try again later");
    queued_events_ += queue_cost;
    submissions_.push_back(std::move(submission));
  }
  has_work_.Notify();
  return absl::OkStatus();
}

absl::StatusOr<std::future<absl::Status>> CommitQueue::Push(Store::Access access,
                                                            TransactionBody body) {
  std::future<absl::Status> result;
  {
    const Lock lock(mutex_);
    if (closed_) return ShuttingDown();
    if (operations_.size() >= kMaxWaitingOperations)
      return absl::ResourceExhaustedError("too many changes are waiting; try again later");
    result = operations_.emplace_back(Operation{access, body}).result.get_future();
  }
  has_work_.Notify();
  return result;
}

std::optional<CommitQueue::Work> CommitQueue::Pop(std::chrono::steady_clock::time_point deadline) {
  Lock lock(mutex_);
  while (submissions_.empty() && operations_.empty()) {
    assert(queued_events_ == 0);
    if (closed_) return std::nullopt;
    if (!has_work_.WaitUntil(lock, deadline)) break;
  }
  Work work;
  for (size_t taken = 0; !submissions_.empty() && taken < kMaxEventsPerCommit;) {
    taken += submissions_.front().events.size();
    queued_events_ -= QueueCostOf(submissions_.front());
    work.submissions.push_back(std::move(submissions_.front()));
    submissions_.pop_front();
  }
  if (!operations_.empty()) {
    work.operation.emplace(std::move(operations_.front()));
    operations_.pop_front();
  }
  return work;
}

bool CommitQueue::Close() {
  const Lock lock(mutex_);
  has_work_.Notify();
  return !std::exchange(closed_, true);
}

size_t CommitQueue::queued_events() const {
  const Lock lock(mutex_);
  return queued_events_;
}

}  // namespace banditd
