#pragma once

#include <memory>
#include <string>

#include "server/engine/api/tracked_writer.h"

namespace banditd {

// Counts the clicks and impressions that browsers report, and says where a click goes. None of its
// calls waits for the store, but for Stop(). Thread-safe.
class Tracker {
 public:
  // One request for a tracking URL.
  struct Hit {
    absl::string_view decision_id;
    // Whether it comes from a crawler, a preview or a prefetch, and so is not counted.
    bool is_automated = false;
  };

  // Clicks and impressions may each take `max_queued_bytes`, so neither crowds out the other.
  Tracker(const EngineParts& parts, Allocator& allocator);

  // Returns the URL to go to, whether or not the click can count. `source` may be null. An error is
  // UNAVAILABLE if another try may succeed, and otherwise NOT_FOUND.
  absl::StatusOr<std::string> Click(const Hit& hit, std::unique_ptr<ClickSource> source);
  // Whether Click() would first have to decode a large experiment, which takes long.
  bool IsSlowToClick(absl::string_view decision_id) const;

  // Its errors are as for Click().
  absl::Status Impression(const Hit& hit);

  // Commits what is waiting. Fails if the store would not take it.
  absl::Status Stop();

  size_t waiting_clicks() const { return clicks_.size(); }
  size_t waiting_impressions() const { return impressions_.size(); }

 private:
  absl::StatusOr<Decision> Open(const Hit& hit,
                                StripedCounters<Telemetry::kTrackedResults>& counters) const;

  const EngineParts parts_;
  TrackedWriter clicks_;
  TrackedWriter impressions_;
};

}  // namespace banditd
