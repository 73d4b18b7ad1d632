#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "server/base/random.h"
#include "tests/support/server.h"

namespace banditd::bench {

// Visitors who view pages of three slots from the experiment "e", click, buy, return goods and are
// found out as bots. Each call goes to any replica, and is retried until it is answered. They keep
// their own tally of what must have counted. Thread-safe.
class CampaignVisitors {
 public:
  // The arms are a0, a1 and so on.
  static constexpr int kArms = 12;
  static constexpr int kFirstCappedArm = 8;
  static constexpr int kCap = 3;
  static int Number(const std::string& arm) { return std::stoi(arm.substr(1)); }

  struct ArmTally {
    int64_t selections = 0;
    int64_t clicks = 0;
    int64_t sale_events = 0;
    double sales = 0;
  };
  struct Tally {
    std::array<ArmTally, kArms> arms;
    // The selections that a crash may have lost, and those that failed calls may have made.
    int64_t at_risk = 0;
    int64_t unanswered = 0;
    // How often each kind of thing happened. A kind that must never happen begins with "WRONG".
    std::map<std::string, int64_t> counts;
  };

  void SetReplica(int index, const std::string& address, int track_port);
  void Start();
  // The selections that are made during `crash` may be lost.
  void AllowLossDuring(const std::function<void()>& crash);
  // Stops viewing pages, and sends the feedback that is left.
  Tally Finish();

 private:
  struct Replica {
    PlainClient client;
    int track_port;
  };
  class Browser;

  std::shared_ptr<const Replica> AnyReplica(Random& random);

  std::mutex mutex_;
  std::array<std::shared_ptr<const Replica>, 3> replicas_;
  Tally tally_;
  bool crashing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace banditd::bench
