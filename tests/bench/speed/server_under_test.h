#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/base/random.h"
#include "tests/bench/speed/figures.h"
#include "tests/support/server.h"

namespace banditd::bench {

inline constexpr int kBatch = 256;

v1::BatchChooseArmRequest BatchOf(const v1::ChooseArmRequest& request);

// The system under test: a real banditd on the server's core, with its store enabled.
class ServerUnderTest {
 public:
  // With no store among the flags, it gets a folder of its own. `launcher` is as for Server.
  explicit ServerUnderTest(const Words& flags = {}, const Words& launcher = {},
                           std::string program = BANDITD);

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

  // Edits an experiment with `change`.
  void Edit(const std::string& name, const std::function<void(v1::Experiment&)>& change) const;

  // Each checks that the server made all of the decisions.
  Speed Unary(const v1::ChooseArmRequest& request, int calls, const Words& h2load_flags);
  Speed UnaryOverHttp(const v1::ChooseArmRequest& request, int calls, const Words& h2load_flags);
  Speed Batches(std::span<const v1::BatchChooseArmRequest> batches, int calls_of_each,
                const Words& h2load_flags);
  // Sends batches of the request from 8 connections, for about half a second.
  Speed Batches(const v1::ChooseArmRequest& request, bool over_http = false);
  // Sends batches of requests that `vary` has added to. Each is drawn afresh and sent once, and
  // every server gets the same ones in its nth call.
  using Vary = std::function<void(v1::ChooseArmRequest&, Random&)>;
  Speed FreshBatches(const v1::ChooseArmRequest& plain, const Vary& vary);
  // Times `banditctl load` on an experiment that Train() made with ten arms.
  Speed Load(const std::string& experiment, int decisions, const Words& flags);

  // Returns the seconds that a banditctl command takes.
  double TimeCommand(const Words& words) const;
  // Returns the value of one of the server's metrics.
  double Metric(const std::string& name) const;
  // Returns the seconds that an HTTP GET of `path` takes.
  double Fetch(const std::string& path) const;
  // The same for an operator's call, in JSON.
  double Post(const std::string& method, const std::string& request) const;

 private:
  void Start();
  std::string Curl(const std::string& path, const Words& flags) const;
  Speed TimeDecisions(double decisions, const std::function<void()>& send);
  Speed Decide(const std::string& address,
               const std::vector<const google::protobuf::Message*>& requests, int calls,
               double decisions, const Words& flags);

  TempDir folder_;
  Words flags_;
  const Words launcher_;
  const std::string program_;
  // How many times FreshBatches() has been called.
  int draws_ = 0;
  Speed last_speed_;
  // The certificate that callers must trust, or "".
  std::string ca_file_;
  std::unique_ptr<Server> server_;
  std::unique_ptr<PlainClient> client_;
};

// Adds to each request `eligible` of the `arms` arms of Train(), and perhaps a bid for each.
ServerUnderTest::Vary SomeArms(int eligible, int arms, bool with_bids);

// Returns requests for `size` of the `count` experiments of TrainMany(), starting at `first` and
// advancing by `step`.
v1::BatchChooseArmRequest BatchOver(int count, int first, int step, int size = kBatch);

// Calls `work` with each number below `count`, on that many threads.
void InParallel(int threads, size_t count, const std::function<void(size_t)>& work);

}  // namespace banditd::bench
