#include "server/engine/api/tracker.h"

#include <utility>

#include "server/base/status_macros.h"
#include "server/engine/definition/url.h"

namespace banditd {
namespace {

// The memory for tracked clicks that wait for the store, and as much again for impressions.
constexpr size_t kMaxQueuedBytes = size_t{64} << 20;

absl::Status TryAgain() {
  return absl::UnavailableError("this link cannot be followed just now; try again");
}

}  // namespace

Tracker::Tracker(const EngineParts& parts, Allocator& allocator)
    : parts_(parts),
      clicks_(parts, allocator, kMaxQueuedBytes, TrackedWriter::Kind::kClicks),
      impressions_(parts, allocator, kMaxQueuedBytes, TrackedWriter::Kind::kImpressions) {}

// The public reads these errors, so they say nothing of the server or its experiments.
absl::StatusOr<Decision> Tracker::Open(
    const Hit& hit, StripedCounters<Telemetry::kTrackedResults>& counters) const {
  const std::shared_ptr<const Keyring> keyring = parts_.keyring.Get();
  if (keyring != nullptr) {
    absl::StatusOr<Decision> decision = parts_.Open(*keyring, hit.decision_id);
    if (decision.ok()) {
      if (hit.is_automated) counters.Add(Telemetry::kAutomated);
      return decision;
    }
    if (!absl::IsUnavailable(decision.status())) {
      counters.Add(Telemetry::kForged);
      return absl::NotFoundError("this link is not known");
    }
  }
  counters.Add(hit.is_automated ? Telemetry::kAutomated : Telemetry::kDropped);
  return TryAgain();
}

absl::StatusOr<std::string> Tracker::Click(const Hit& hit, std::unique_ptr<ClickSource> source) {
  ASSIGN_OR_RETURN(Decision decision, Open(hit, parts_.telemetry.tracked_clicks));
  if (!hit.is_automated)
    clicks_.Push({std::string(hit.decision_id), parts_.clock.Now(), std::move(source)});
  const DefinitionPtr definition = parts_.registry.FindDefinition(decision.uid);
  if (definition == nullptr || !FitToDefinition(*definition, decision).ok())
    return parts_.health.CheckReachable().ok() ? absl::NotFoundError("this link has ended")
                                               : TryAgain();
  const std::string& url = definition->arm(decision.arm).url();
  if (url.empty()) return absl::NotFoundError("this link leads nowhere, as its arm has no url");
  return ExpandUrl(url, hit.decision_id);
}

bool Tracker::IsSlowToClick(absl::string_view decision_id) const {
  if (!parts_.registry.HasLargeSleepers()) return false;
  const std::shared_ptr<const Keyring> keyring = parts_.keyring.Get();
  if (keyring == nullptr) return false;
  const absl::StatusOr<Decision> decision = keyring->Open(decision_id);
  return decision.ok() && parts_.registry.SleepingSize(decision->uid) != PlanSize::kSmall;
}

absl::Status Tracker::Impression(const Hit& hit) {
  RETURN_IF_ERROR(Open(hit, parts_.telemetry.tracked_impressions).status());
  if (!hit.is_automated) impressions_.Push({std::string(hit.decision_id), parts_.clock.Now()});
  return absl::OkStatus();
}

absl::Status Tracker::Stop() {
  impressions_.BeginStop();
  absl::Status status = clicks_.Stop();
  status.Update(impressions_.Stop());
  return status;
}

}  // namespace banditd
