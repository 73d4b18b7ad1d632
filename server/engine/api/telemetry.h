#pragma once

#include <google/protobuf/descriptor.h>

#include <deque>

#include "server/base/counters.h"

namespace banditd {

// What a server counts about itself, for /metrics. Nothing here grows with the experiments or their
// arms. Thread-safe.
struct Telemetry {
  // The number of gRPC's status codes.
  static constexpr size_t kStatusCodes = 17;
  // Feedback events are counted by status code, and after those by v1::Outcome.
  static constexpr size_t kFeedbackResults = kStatusCodes + 4;

  struct Call {
    const google::protobuf::MethodDescriptor* method = nullptr;
    StripedCounters<kStatusCodes> codes;
    LatencyHistogram latency;
  };

  // What became of a request for a tracking URL. One that is queued may be dropped later.
  enum Tracked : uint8_t { kQueued, kAutomated, kForged, kDropped, kTrackedResults };

  Telemetry();

  // There is one for each method of the API's two services.
  std::deque<Call> calls;
  StripedCounters<1> decisions;
  StripedCounters<kFeedbackResults> rewards;
  StripedCounters<kFeedbackResults> impressions;
  StripedCounters<kFeedbackResults> retractions;
  StripedCounters<kTrackedResults> tracked_clicks;
  StripedCounters<kTrackedResults> tracked_impressions;
  LatencyHistogram commits;
};

}  // namespace banditd
