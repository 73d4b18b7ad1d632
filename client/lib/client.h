#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "bandit/v1/allocator.pb.h"
#include "channel.h"

namespace banditd {

// What an ad selector links. Calls that are made at the same time are merged into batches, and a
// lone call goes at once. Thread-safe.
//
// A callback comes exactly once, on a thread of gRPC's or of the client's, or inside the call
// itself. It may start other calls, but must not block, and must not destroy the client.
class Client {
 public:
  // An impression or a reward.
  struct Feedback {
    std::string decision_id;
    bool is_impression = false;
    // Left out, a click.
    std::optional<double> reward;
  };

  struct Options {
    Endpoint endpoint;
    // How long Choose() may take before it gives the fallback.
    std::chrono::milliseconds deadline{100};
    // How long impressions and rewards are retried, and how many may be unanswered at once.
    std::chrono::milliseconds retry_for = std::chrono::minutes(5);
    size_t most_unanswered = 100'000;
    // How long the destructor goes on retrying them.
    std::chrono::milliseconds flush_for = std::chrono::seconds(10);
    // Is told of each one that fails for good, unless its caller is. Left out, they go to standard
    // error.
    std::function<void(const Feedback&, const grpc::Status&)> on_given_up;
  };

  struct Choice {
    // After a failure its arm is the caller's fallback, and it has no decision id.
    bandit::v1::ChooseArmResponse response;
    // The failure.
    grpc::Status status;

    bool is_fallback() const { return !status.ok(); }
  };

  struct Receipt {
    bandit::v1::Outcome outcome = bandit::v1::OUTCOME_UNSPECIFIED;
    // Not OK if it was refused or given up.
    grpc::Status status;
  };

  // Waits for a connection for a moment, and works without one.
  explicit Client(Options options);
  // Waits for every call, and flushes impressions and rewards.
  ~Client();

  // Never takes much longer than the deadline, and is never retried into a second decision.
  Choice Choose(const bandit::v1::ChooseArmRequest& request, const std::string& fallback_arm);
  void Choose(bandit::v1::ChooseArmRequest request, std::string fallback_arm,
              std::function<void(Choice)> done);

  // These wait for the outcome, through any retries.
  Receipt Reward(std::string decision_id, std::optional<double> reward = std::nullopt);
  Receipt Impression(std::string decision_id);

  // These return at once. `done` may be null.
  void Reward(std::string decision_id, std::optional<double> reward,
              std::function<void(Receipt)> done);
  void Impression(std::string decision_id, std::function<void(Receipt)> done);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace banditd
