#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "tests/support/server.h"

namespace banditd {

// Clients that choose and reward every 2 ms while a test injects faults, and whose history is
// then checked against a simple model: each reward that was sent counts exactly once, and so does
// each selection but for those that a crash may lose.
class Traffic {
 public:
  // Creates the experiments "e" and "unrewarded" at `target`, which may name several replicas, and
  // starts. The second has no rewards to carry its counts into a commit.
  explicit Traffic(const std::string& target);
  ~Traffic();

  int64_t applied() const { return applied_; }
  int64_t failed_decisions() const { return rewarded_.failed + unrewarded_.failed; }
  int64_t failed_rewards() const { return failed_rewards_; }

  // Wait for more rewards to be applied, or refused.
  void AwaitApplied() const;
  void AwaitRefusals() const;

  // Makes one more decision on "e", and returns its id.
  std::string Choose(const std::string& address);

  // Waits for as long as docs/production.md says that a selection count can stay uncommitted.
  static void AwaitCrashBound(const std::string& address);

  // Kills the server, and allows for the loss of only those decisions that are within that bound.
  void Crash(Server& server);

  // Stops, and sends every reward again through `target`. Those that were acknowledged must be
  // duplicates, and the totals must hold each reward once. So must they hold each decision, unless
  // its call failed or Crash() allowed for it.
  void Verify(const std::string& target);

 private:
  struct Sent {
    std::string id;
    double value;
    bool acknowledged;
  };

  // The decisions on one experiment, as its callers saw them.
  struct Decisions {
    std::atomic<int64_t> answered = 0;
    // The server may or may not have made these.
    std::atomic<int64_t> failed = 0;
    // How many of the answered ones crashes may have lost.
    int64_t at_risk = 0;
  };

  void Drive(const PlainClient& client, std::vector<Sent>& history);
  // Chooses alone, so that it goes on while rewards wait for the store.
  void Probe(const PlainClient& client);
  void Stop();
  static void VerifySelections(const PlainClient& client, const std::string& name,
                               const Decisions& decisions);

  std::atomic<bool> stopping_ = false;
  std::atomic<int64_t> applied_ = 0;
  Decisions rewarded_;
  Decisions unrewarded_;
  std::atomic<int64_t> failed_rewards_ = 0;
  std::array<std::vector<Sent>, 4> histories_;
  std::vector<std::jthread> threads_;
};

}  // namespace banditd
