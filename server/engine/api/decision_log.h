#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "bandit/v1/allocator.pb.h"
#include "server/engine/commit/feedback_event.h"
#include "server/engine/serving/answer.h"
#include "server/engine/serving/choose_request.h"

namespace banditd {

// Is told of each decision, impression and reward. An implementation is thread-safe and never waits
// for I/O, so it may have to drop some of them.
class DecisionLog {
 public:
  // How many lines have been dropped since the start.
  struct Dropped {
    int64_t decisions = 0;
    // Impressions and rewards.
    int64_t feedback = 0;

    bool operator==(const Dropped&) const = default;
  };

  virtual ~DecisionLog() = default;

  // If the response has slots, the decision is that of the one with the index `slot`.
  virtual void LogDecision(const Definition& definition, const Placement& placement,
                           const ChooseRequest& request, const v1::ChooseArmResponse& response,
                           int slot) = 0;

  // The events have their results, and `ids` are their decision ids.
  virtual void LogFeedback(std::span<const FeedbackEvent> events,
                           std::span<const std::string> ids) = 0;

  virtual Dropped dropped() const = 0;
};

}  // namespace banditd
