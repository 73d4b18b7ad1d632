#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "bandit/v1/allocator.pb.h"
#include "channel.h"

namespace banditd {

// The client that an ad selector links. Concurrent calls are merged into batches, and a lone call
// is sent at once. Thread-safe.
//
// A callback is called exactly once: on one of gRPC's threads, on the client's own, or inside the
// call that takes it. It may start other calls, but must not block, and must not destroy the
// client.
class Client {
 public:
  // An impression, a reward or a retraction.
  struct Feedback {
    std::string decision_id;
    bool is_impression = false;
    // A reward with no value is a click.
    std::optional<double> reward;
    // These two are as in RecordRewardRequest and RetractRewardRequest.
    std::string metric;
    std::string event_id;
    bool is_retraction = false;
  };

  struct Options {
    Endpoint endpoint;
    // How long Choose() may take before it returns the fallback arm.
    std::chrono::milliseconds deadline{100};
    // How long feedback is retried, and how many items may be unanswered at once.
    std::chrono::milliseconds retry_for = std::chrono::minutes(5);
    size_t most_unanswered = 100'000;
    // How long the destructor keeps retrying feedback.
    std::chrono::milliseconds flush_for = std::chrono::seconds(10);
    // Is called for each item of feedback that fails permanently and has no callback of its
    // own. If this is not set, such failures are written to standard error.
    std::function<void(const Feedback&, const grpc::Status&)> on_given_up;
  };

  struct Choice {
    // After a failure its arm is the caller's fallback, and it has no decision id, slots or
    // visitor.
    bandit::v1::ChooseArmResponse response;
    // If the call failed, this says why.
    grpc::Status status;

    bool is_fallback() const { return !status.ok(); }
  };

  struct Receipt {
    bandit::v1::Outcome outcome = bandit::v1::OUTCOME_UNSPECIFIED;
    // This is not OK if the server refused the item or the client gave up on it.
    grpc::Status status;
  };

  // Waits up to a second for a connection. If there is none, it keeps connecting in the background.
  explicit Client(Options options);
  // Waits for every call, and flushes feedback.
  ~Client();

  // Returns within about the deadline. A failed call is not retried, so one request never makes two
  // decisions.
  Choice Choose(const bandit::v1::ChooseArmRequest& request, const std::string& fallback_arm);
  void Choose(bandit::v1::ChooseArmRequest request, std::string fallback_arm,
              std::function<void(Choice)> done);

  // These wait for the outcome, through any retries.
  Receipt Reward(std::string decision_id, std::optional<double> reward = std::nullopt);
  Receipt Impression(std::string decision_id);
  Receipt Retract(std::string decision_id);
  // This is the general form, which can name a metric or an event.
  Receipt Record(Feedback feedback);

  // These return at once. `done` may be null.
  void Reward(std::string decision_id, std::optional<double> reward,
              std::function<void(Receipt)> done);
  void Impression(std::string decision_id, std::function<void(Receipt)> done);
  void Retract(std::string decision_id, std::function<void(Receipt)> done);
  void Record(Feedback feedback, std::function<void(Receipt)> done);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace banditd
