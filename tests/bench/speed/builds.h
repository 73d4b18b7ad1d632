#pragma once

#include <cstdlib>
#include <deque>
#include <functional>
#include <string>

#include "tests/bench/speed/server_under_test.h"

namespace banditd::bench {

// This build's server and, if $BASELINE is the path of another banditd, that one beside it.
class Builds {
 public:
  Builds() {
    servers_.emplace_back();
    // NOLINTNEXTLINE(concurrency-mt-unsafe): Nothing sets a variable.
    if (const char* baseline = std::getenv("BASELINE"))
      servers_.emplace_back(Words(), Words(), baseline);
  }

  ServerUnderTest& own() { return servers_.front(); }

  // Has each do as ServerUnderTest::Train() does.
  v1::ChooseArmRequest Train(const std::string& name, int arms, const std::string& policy,
                             const std::string& world = "") const {
    v1::ChooseArmRequest request;
    for (const ServerUnderTest& server : servers_)
      request = server.Train(name, arms, policy, world);
    return request;
  }

  // Prints this build's median speed, also as a multiple of the baseline's.
  void Compare(const std::string& name, const std::function<Speed(ServerUnderTest&)>& measure,
               int rounds = 3) {
    std::vector<std::function<Speed()>> candidates;
    candidates.reserve(servers_.size());
    for (ServerUnderTest& server : servers_)
      candidates.emplace_back([&] { return measure(server); });
    const std::vector<Speed> speeds = Alternate(rounds, candidates);
    speeds.size() == 1 ? Print(name, speeds[0]) : Print(name, speeds[0], "the baseline", speeds[1]);
  }

 private:
  std::deque<ServerUnderTest> servers_;
};

}  // namespace banditd::bench
