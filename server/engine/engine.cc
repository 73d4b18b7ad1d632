#include "server/engine/engine.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace banditd {

Engine::Engine(std::unique_ptr<Store> store, Options options)
    : clock_(std::move(options.clock)),
      store_(std::move(store)),
      decision_log_(std::move(options.decision_log)),
      health_(*clock_),
      planner_(registry_, options.commits.tick),
      commit_loop_({.clock = *clock_,
                    .store = *store_,
                    .health = health_,
                    .registry = registry_,
                    .keyring = keyring_,
                    .planner = planner_,
                    .commit_latency = telemetry_.commits},
                   options.commits),
      parts_{.clock = *clock_,
             .health = health_,
             .keyring = keyring_,
             .id_counter = id_counter_,
             .registry = registry_,
             .planner = planner_,
             .commit_loop = commit_loop_,
             .telemetry = telemetry_,
             .decision_log = decision_log_.get()},
      tracker_(parts_, allocator_) {}

// The commit thread and the planner call back into the allocator, so their work must end before any
// part is destroyed.
Engine::~Engine() {
  Stop().IgnoreError();
  planner_.Drain();
}

absl::Status Engine::Stop() {
  absl::Status tracked = tracker_.Stop();
  const absl::Status counts = commit_loop_.Stop();
  if (counts.ok()) return tracked;
  return {counts.code(), absl::StrCat(tracked.message(), tracked.ok() ? "" : "; ",
                                      "the last selection counts are lost: ", counts.message())};
}

Engine::Gauges Engine::ReadGauges() const {
  return {.refresh_age = health_.RefreshAge(),
          .clock_in_doubt = clock_->InDoubt(),
          .clock_skew = clock_->Skew(),
          .queued_events = commit_loop_.queued_events(),
          .waiting_clicks = tracker_.waiting_clicks(),
          .waiting_impressions = tracker_.waiting_impressions(),
          .experiments = registry_.size(),
          .awake_experiments = registry_.CountAwake(),
          .damaged_experiments = registry_.Damaged().size(),
          .dropped_lines =
              decision_log_ == nullptr ? DecisionLog::Dropped() : decision_log_->dropped()};
}

}  // namespace banditd
