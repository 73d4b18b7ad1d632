#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "bandit/v1/allocator.pb.h"
#include "server/engine/api/engine_parts.h"
#include "server/engine/serving/answer.h"
#include "server/engine/serving/choose_request.h"

namespace banditd {

void SetError(const absl::Status& status, v1::Error& error);

// The decisions of one call. They are made a few milliseconds at a time, so that a slow batch can
// leave the transport's thread, take turns with others and be abandoned. Not thread-safe.
class ChooseTask {
 public:
  ChooseTask(const EngineParts& parts, std::shared_ptr<const Keyring> keyring, const Scope& scope,
             std::span<const ChooseRequest> requests,
             std::span<v1::ChooseArmResponse* const> responses);

  bool begun() const { return next_ > 0; }
  bool done() const { return next_ == requests_.size(); }

  // Answers requests in order, until all are answered, a turn's time has passed, or the next needs
  // a plan that is slow to make. In that last case it returns the plan's size. The first turn also
  // ends before requests whose answers may be bulky.
  std::optional<PlanSize> TakeTurn();

  // Wakes the next request's experiment and makes its first plan, or else fails the request.
  void PrepareNext();

  // Gives this error to every request that is not answered yet.
  void FailRest(const absl::Status& status) { FailUpTo(requests_.size(), status); }

  // Copies the list of pointers, so that the caller's may go.
  void CopyResponseList();

 private:
  // Consecutive requests for one experiment, up to before `end`.
  struct Group {
    size_t end;
    ExperimentPtr experiment;
  };
  // Experiments are looked up and prefetched this many at a time, about as many as the processor's
  // first cache holds.
  static constexpr size_t kMaxGroupsAtOnce = 16;
  using Groups = absl::InlinedVector<Group, kMaxGroupsAtOnce>;

  size_t EndOfGroup(size_t first) const;
  Groups FindPlannedGroups() const;
  PlanSize NextPlanSize() const;
  bool IsBulky(const Group& group) const;
  // Returns the cost of the decisions that it made.
  size_t DecideSome(const Group& group, Millis now);
  void Respond(const Definition& definition, Answer& answer);
  void SetArm(const Definition& definition, const Placement& placement,
              v1::ChooseArmResponse& response);
  void IssueId(Placement& placement, v1::ChooseArmResponse& response);
  void RespondWithSlots(const Definition& definition, Answer& answer, const ChooseRequest& request,
                        v1::ChooseArmResponse& response);
  void FailUpTo(size_t end, const absl::Status& status);

  const EngineParts& parts_;
  std::shared_ptr<const Keyring> keyring_;
  const Scope& scope_;
  std::span<const ChooseRequest> requests_;
  std::span<v1::ChooseArmResponse* const> responses_;
  std::vector<v1::ChooseArmResponse*> copied_responses_;
  bool had_turn_ = false;
  size_t next_ = 0;
  uint64_t counter_;
  size_t spare_bytes_;
  // This keeps it awake until its turn.
  ExperimentPtr prepared_;
};

}  // namespace banditd
