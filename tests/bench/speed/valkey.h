#pragma once

#include <string>

#include "tests/bench/speed/figures.h"

namespace banditd::bench {

// The peer: Valkey or Redis from PATH, on the server's core, with choose.lua and reward.lua on one
// experiment of ten arms. Its own benchmark program drives it.
class Valkey {
 public:
  // `sync` is the append-only file's: "everysec" or "always".
  explicit Valkey(const std::string& sync);

  // "Valkey 9.1.0".
  std::string Version() const;

  // Starts from no pending decisions, which is when it is fastest.
  Speed Choose(int count, int connections, int depth);
  // Sends clicks on decisions drawn from those of the last Choose(). Refused repeats count too.
  Speed Reward(int count, int connections, int depth);

 private:
  std::string Command(const Words& words) const;
  Speed Run(const std::string& script, const Words& arguments, int count, int connections,
            int depth);
  // The sum of the hash's fields that begin with `letter`.
  double Total(char letter) const;

  TempDir folder_;
  std::string port_;
  Process process_;
  int pending_ = 1;
};

}  // namespace banditd::bench
