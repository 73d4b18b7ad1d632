#pragma once

#include <grpcpp/support/status.h>

#include <chrono>
#include <functional>
#include <string>

#include "bandit/v1/allocator.pb.h"

namespace banditd {

// Carries the calls of one batch method to a server. It keeps batching and retrying independent of
// gRPC's runtime, which the thread sanitizer cannot check. Implementations are thread-safe.
template <typename Batch, typename BatchResponse>
class Transport {
 public:
  using Done = std::function<void(const grpc::Status&)>;

  virtual ~Transport() = default;

  // Starts a call and returns without waiting. `done` is called exactly once, on any thread, when
  // `response` is filled in or the call has failed, as it does at `deadline`. Both messages stay
  // valid until then, and `done` may destroy them and the transport.
  virtual void Send(const Batch& batch, std::chrono::steady_clock::time_point deadline,
                    BatchResponse& response, Done done) = 0;
};

using RewardTransport =
    Transport<bandit::v1::BatchRecordRewardRequest, bandit::v1::BatchRecordRewardResponse>;
using ImpressionTransport =
    Transport<bandit::v1::BatchRecordImpressionRequest, bandit::v1::BatchRecordImpressionResponse>;
using RetractionTransport =
    Transport<bandit::v1::BatchRetractRewardRequest, bandit::v1::BatchRetractRewardResponse>;

// A server cannot parse a message with text that is not UTF-8, so such a request would fail its
// whole batch. It is given this error instead of being sent.
inline grpc::Status NotUtf8(const std::string& field) {
  return {grpc::INVALID_ARGUMENT, field + ": has text that is not UTF-8"};
}

}  // namespace banditd
