#pragma once

#include <memory>
#include <optional>
#include <queue>

#include "client/sim/world.h"
#include "server/engine/ids/decision.h"
#include "server/engine/ids/ledger.h"

namespace banditd {

// The simulated rewards, metrics and retractions that are on their way to the engine. Each is
// counted as a server would count it, unless it comes too late. Not thread-safe.
class PendingEvents {
 public:
  // Takes a user's response to a decision. What has no delay is counted into `delta` at once.
  absl::Status Add(const Definition& definition, const Decision& decision,
                   const World::UserResponse& user_response, Statistics& delta);

  // Counts into `delta` what has arrived by `now`.
  void Deliver(const Definition& definition, Millis now, Statistics& delta);

 private:
  struct Pending {
    bool operator<(const Pending& other) const { return arrival > other.arrival; }

    Millis arrival;
    std::optional<double> value;
    int metric;
    uint64_t event;
    Decision decision;
    // The events of a decision's reward share one. It is null for an event that is alone.
    std::shared_ptr<Ledger> ledger;
  };

  absl::Status Add(const Definition& definition, const Decision& decision,
                   const World::Event& event, const std::shared_ptr<Ledger>& ledger,
                   Statistics& delta);
  static void Count(const Definition& definition, Pending pending, Statistics& delta);

  std::priority_queue<Pending> queue_;
};

}  // namespace banditd
