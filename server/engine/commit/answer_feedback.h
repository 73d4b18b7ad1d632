#pragma once

#include <vector>

#include "server/engine/commit/commit_queue.h"
#include "server/engine/serving/planner.h"

namespace banditd {

// Answers the calls of one commit, whose events were for the experiments in `touched`. If a
// caller's next decision is promised to reflect its reward, the planner answers it once it has
// replanned. The others are answered at once.
void AnswerAfterReplanning(std::vector<CommitQueue::Submission> submissions,
                           std::vector<ExperimentPtr> touched, Planner& planner);

}  // namespace banditd
