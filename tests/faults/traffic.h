#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "tests/support/server.h"

namespace banditd {

// Clients that choose and reward without pause while a test injects faults, and whose history is
// then checked against a simple model: each reward that was sent counts exactly once.
class Traffic {
 public:
  // Creates the experiment "e" at `target`, which may name several replicas, and starts.
  explicit Traffic(const std::string& target);
  ~Traffic();

  int64_t applied() const { return applied_; }
  int64_t decisions() const { return decisions_; }
  int64_t failed_decisions() const { return failed_decisions_; }
  int64_t failed_rewards() const { return failed_rewards_; }

  // Wait for more rewards to be applied, or refused.
  void AwaitApplied() const;
  void AwaitRefusals() const;

  // Stops, and sends every reward again through `target`. Those that were acknowledged must be
  // duplicates, and the totals must hold each reward once. With `selections_too`, no crash may have
  // lost any selection.
  void Verify(const std::string& target, bool selections_too);

 private:
  struct Sent {
    std::string id;
    double value;
    bool acknowledged;
  };

  void Drive(const PlainClient& client, std::vector<Sent>& history);
  // Chooses alone, so that it goes on while rewards wait for the store.
  void Probe(const PlainClient& client);
  void Stop();

  std::atomic<bool> stopping_ = false;
  std::atomic<int64_t> applied_ = 0;
  std::atomic<int64_t> decisions_ = 0;
  std::atomic<int64_t> failed_decisions_ = 0;
  std::atomic<int64_t> failed_rewards_ = 0;
  std::array<std::vector<Sent>, 4> histories_;
  std::vector<std::jthread> threads_;
};

}  // namespace banditd
