#pragma once

#include <map>
#include <string>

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
    StripedCounters<kStatusCodes> codes;
    LatencyHistogram latency;
  };

  // Makes an entry for each call of the API, so that the map never changes.
  Telemetry();

  // By the name of the call's request.
  std::map<std::string, Call, std::less<>> calls;
  StripedCounters<1> decisions;
  StripedCounters<kFeedbackResults> rewards;
  StripedCounters<kFeedbackResults> impressions;
  StripedCounters<kFeedbackResults> retractions;
  LatencyHistogram commits;
};

}  // namespace banditd
