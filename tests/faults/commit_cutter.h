#pragma once

#include <atomic>
#include <thread>

namespace banditd {

// A proxy for one PostgreSQL connection at a time that can cut it between a commit and its answer.
class CommitCutter {
 public:
  explicit CommitCutter(int postgres_port);
  ~CommitCutter();

  int port() const { return port_; }

  // The next commit that inserted a row reaches the database, and its answer is lost.
  void Arm() { armed_ = true; }
  bool armed() const { return armed_; }

 private:
  void Relay(int client, int postgres);

  int port_ = 0;
  const int listener_;
  std::atomic<bool> armed_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace banditd
