#pragma once

#include <span>

#include "bandit/v1/allocator.pb.h"
#include "server/base/work_queue.h"
#include "server/engine/api/choose_task.h"
#include "server/engine/api/engine_parts.h"

namespace banditd {

absl::Status CheckBatchSize(int items);

// The transport's side of a call that may be answered later, on any thread.
class PendingCall {
 public:
  virtual ~PendingCall() = default;

  // The experiments that the caller may touch.
  virtual const Scope& scope() const { return Scope::Everything(); }
  // Is asked each time that the call waits or resumes. An error ends its work, as when the caller's
  // deadline has passed.
  virtual absl::Status Prolong() = 0;
  // Is called once, and last.
  virtual void Finish(const absl::Status& status) = 0;
};

// The ad selector's calls, for any transport. A batch must have passed CheckBatchSize().
// Thread-safe. It must outlive every call.
class Allocator {
 public:
  explicit Allocator(const EngineParts& parts);

  // Fills in one response for each request, and finishes the call. An item's failure is its
  // `error`. It returns within some milliseconds, and leaves any further work to other threads. The
  // requests and responses must last until the call is finished, but the list of pointers need not.
  void Choose(std::span<const ChooseRequest> requests,
              std::span<v1::ChooseArmResponse* const> responses, PendingCall& call);

  // Calls `done`, on any thread, with an event that has its result for each request. The requests
  // are not needed after the return, but `scope` is. If this returns an error, `done` is not
  // called.
  absl::Status Record(std::span<const v1::RecordRewardRequest* const> requests,
                      FeedbackCallback done, const Scope& scope = Scope::Everything());
  absl::Status Record(std::span<const v1::RetractRewardRequest* const> requests,
                      FeedbackCallback done, const Scope& scope = Scope::Everything());
  absl::Status Record(std::span<const v1::RecordImpressionRequest* const> requests,
                      FeedbackCallback done, const Scope& scope = Scope::Everything());

  // The same for events that have been opened already. `ids` are their decision ids,
  // which are needed only if decisions are logged.
  void Record(std::vector<FeedbackEvent> events, std::vector<std::string> ids,
              FeedbackCallback done);

 private:
  void Defer(const std::shared_ptr<ChooseTask>& task, std::optional<PlanSize> awaited_plan,
             PendingCall& call);
  void WakeAndSubmit(std::vector<FeedbackEvent> events, FeedbackCallback done);
  template <typename Request>
  absl::Status Submit(std::span<const Request* const> requests, FeedbackCallback done,
                      const Scope& scope);

  const EngineParts parts_;
  // Batches that take more than one turn queue here for each further one.
  WorkQueue workers_;
};

}  // namespace banditd
