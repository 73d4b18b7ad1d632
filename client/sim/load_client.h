#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "bandit/v1/allocator.pb.h"
#include "client/sim/simulated_users.h"

namespace banditd {

struct Endpoint;

// Makes the Allocator's calls asynchronously for the load generator, singly or in batches, over
// several connections. Each item gets a response, with any failure in its `error` field.
// Thread-safe; callbacks run on gRPC's threads.
class LoadClient {
 public:
  using ChooseCallback = std::function<void(const v1::BatchChooseArmResponse&)>;
  using RecordCallback = std::function<void(const std::vector<v1::RecordRewardResponse>&)>;

  // The first goes through the client library, which merges single requests. The second calls the
  // gRPC stubs directly.
  static std::unique_ptr<LoadClient> UsingLibrary(const Endpoint& endpoint, int connections);
  static std::unique_ptr<LoadClient> UsingStubs(const Endpoint& endpoint, int connections,
                                                bool batched);
  virtual ~LoadClient() = default;

  // Unless the client is batched, each call takes exactly one item.
  virtual void Choose(v1::BatchChooseArmRequest requests, ChooseCallback done) = 0;
  // The items are all of one kind.
  virtual void Record(std::span<const Feedback> items, RecordCallback done) = 0;

 protected:
  // This is well above the 5 s that a server waits for its store, so a slow server shows as latency
  // and not as errors.
  static constexpr auto kTimeout = std::chrono::seconds(15);

  template <typename Status, typename Response>
  static void SetError(const Status& status, Response& response) {
    if (status.ok()) return;
    response.mutable_error()->set_code(status.error_code());
    response.mutable_error()->set_message(status.error_message());
  }
};

}  // namespace banditd
