#pragma once

#include "server/engine/api/decision_log.h"

// The lines of the decision log, as docs/decision-log.md gives them. Each has its line end, and is
// good until this thread asks for the next.
namespace banditd {

// The arguments are those of DecisionLog::LogDecision().
absl::string_view DecisionLine(const Definition& definition, const Placement& placement,
                               const ChooseRequest& request, const v1::ChooseArmResponse& response,
                               int slot);

// The event must have an outcome.
absl::string_view FeedbackLine(const FeedbackEvent& event, absl::string_view decision_id);

absl::string_view DroppedLine(Millis time, int64_t decisions, int64_t feedback);

}  // namespace banditd
