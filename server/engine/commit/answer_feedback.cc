#include "server/engine/commit/answer_feedback.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace banditd {
namespace {

// Calls that wait for plans, and the experiments to replan for them.
struct Waiting {
  std::vector<CommitQueue::Submission> submissions;
  absl::flat_hash_map<uint64_t, ExperimentPtr> experiments;
};

}  // namespace

void AnswerAfterReplanning(std::vector<CommitQueue::Submission> submissions,
                           std::vector<ExperimentPtr> touched, Planner& planner) {
  absl::flat_hash_map<uint64_t, ExperimentPtr> promised;
  std::erase_if(touched, [&](const ExperimentPtr& experiment) {
    if (!experiment->definition()->replans_on_each_reward()) return false;
    if (experiment->replanner().IsDue()) promised.emplace(experiment->uid(), experiment);
    return true;
  });
  planner.AfterRewards(std::move(touched));

  // A call waits in the lane of the largest plan that it needs.
  std::array<Waiting, kPlanSizes> lanes;
  for (CommitQueue::Submission& submission : submissions) {
    absl::flat_hash_map<uint64_t, ExperimentPtr> needed;
    PlanSize size = PlanSize::kSmall;
    for (const FeedbackEvent& event : submission.events) {
      const auto found = promised.find(event.decision.uid);
      if (found != promised.end() && needed.insert(*found).second)
        size = std::max(size, found->second->replanner().plan_size());
    }
    if (needed.empty()) {
      submission.done(submission.events);
      continue;
    }
    Waiting& lane = lanes[static_cast<size_t>(size)];
    lane.experiments.merge(needed);
    lane.submissions.push_back(std::move(submission));
  }

  for (size_t size = 0; size < kPlanSizes; ++size) {
    if (lanes[size].submissions.empty()) continue;
    planner.Post(static_cast<PlanSize>(size), [waiting = std::move(lanes[size])]() mutable {
      for (const auto& [uid, experiment] : waiting.experiments)
        experiment->replanner().ReplanIfDue();
      for (auto& submission : waiting.submissions) submission.done(submission.events);
    });
  }
}

}  // namespace banditd
