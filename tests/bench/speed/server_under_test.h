#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tests/bench/speed/figures.h"
#include "tests/support/server.h"

namespace banditd::bench {

inline constexpr int kBatch = 256;

v1::BatchChooseArmRequest BatchOf(const v1::ChooseArmRequest& request);

// The system under test: a real banditd on the server's core, with its store enabled.
class ServerUnderTest {
 public:
  // With no store among the flags, it gets a folder of its own. `launcher` is as for Server.
  explicit ServerUnderTest(const Words& flags = {}, const Words& launcher = {});

  pid_t pid() { return server_->process().pid(); }
  Server& server() { return *server_; }
  const PlainClient& client() const { return *client_; }
  std::string data() const { return folder_ / "data"; }
  // Returns the seconds that the new server took to give the report of e0.
  double Restart();

  // Makes an experiment that has learned from simulated users, and returns a request for it.
  // `world` is added to the scenario's.
  v1::ChooseArmRequest Train(const std::string& name, int arms, const std::string& policy,
                             const std::string& world = "") const;
  // Creates experiments e0, e1... of ten arms, with `settings` in YAML. Each gets
  // `training_decisions` decisions, of which some are clicked.
  void TrainMany(int count, const std::string& settings, int training_decisions) const;

  // Each checks that the server made all of the decisions.
  Speed Unary(const v1::ChooseArmRequest& request, int calls, const Words& h2load_flags);
  Speed UnaryOverHttp(const v1::ChooseArmRequest& request, int calls, const Words& h2load_flags);
  Speed Batches(std::span<const v1::BatchChooseArmRequest> batches, int calls_of_each,
                const Words& h2load_flags);
  // Sends the batch from 8 connections, for about a second.
  Speed Batches(const v1::BatchChooseArmRequest& batch);
  Speed Batches(const v1::ChooseArmRequest& request) { return Batches(BatchOf(request)); }
  // Times `banditctl load` on an experiment that Train() made with ten arms.
  Speed Load(const std::string& experiment, int decisions, const Words& flags);

  // Returns the value of one of the server's metrics.
  double Metric(const std::string& name) const;
  // Returns the seconds that an HTTP GET of `path` takes.
  double Fetch(const std::string& path) const;
  // The same for an operator's call, in JSON.
  double Post(const std::string& method, const std::string& request) const;

 private:
  void Start();
  std::string Curl(const std::string& path, const Words& flags) const;
  Speed Decide(const std::string& address,
               const std::vector<const google::protobuf::Message*>& requests, int calls,
               double decisions, const Words& flags);

  TempDir folder_;
  Words flags_;
  const Words launcher_;
  // The certificate that callers must trust, or "".
  std::string ca_file_;
  std::unique_ptr<Server> server_;
  std::unique_ptr<PlainClient> client_;
};

// Returns requests for `size` of the `count` experiments of TrainMany(), starting at `first` and
// advancing by `step`.
v1::BatchChooseArmRequest BatchOver(int count, int first, int step, int size = kBatch);

// Calls `work` with each number below `count`, on that many threads.
void InParallel(int threads, size_t count, const std::function<void(size_t)>& work);

}  // namespace banditd::bench
