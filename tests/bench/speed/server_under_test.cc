#include "tests/bench/speed/server_under_test.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "absl/strings/str_format.h"
#include "server/base/read_file.h"
#include "server/engine/definition/limits.h"
#include "tests/bench/speed/h2load.h"

namespace banditd::bench {
namespace {

using Allocator = v1::Allocator::Stub;

std::string World(int arms, const std::string& more = "") {
  return absl::StrFormat("world: {random_arms: {count: %d, ctr: 0.005, spread: 0.3}, %s}", arms,
                         more);
}

}  // namespace

ServerUnderTest::ServerUnderTest(const Words& flags, const Words& launcher, std::string program)
    : flags_(flags + Words{"--http", "127.0.0.1:0"}),
      launcher_(OnServerCore() + launcher),
      program_(std::move(program)) {
  if (std::ranges::count(flags, "--store") + std::ranges::count(flags, "--data") == 0)
    flags_ = flags_ + Words{"--data", data()};
  if (const auto flag = std::ranges::find(flags, "--tls-cert"); flag != flags.end())
    ca_file_ = flag[1];
  Start();
}

void ServerUnderTest::Start() {
  server_ = std::make_unique<Server>(flags_, "127.0.0.1:0", launcher_, program_);
  client_ = std::make_unique<PlainClient>(Endpoint{
      .server = server_->address(), .ca_pem = ca_file_.empty() ? "" : Must(ReadFile(ca_file_))});
}

double ServerUnderTest::Restart() {
  Require(server_->Stop() == 0, "the server stops cleanly");
  return Seconds([&] {
    Start();
    Must(client_->Report("e0"));
  });
}

v1::ChooseArmRequest ServerUnderTest::Train(const std::string& name, int arms,
                                            const std::string& policy,
                                            const std::string& world) const {
  const Finished load = server_->Ctl(
      Words{"load", "-f", folder_.Write("world.yaml", World(arms, world)), "--experiment", name,
            "--policy", policy, "--batch", "256", "--decisions", "200000"} +
      (ca_file_.empty() ? Words() : Words{"--tls-ca", ca_file_}));
  Require(load.code == 0, "the load succeeds: " + load.err);
  return Yaml<v1::ChooseArmRequest>("experiment: " + name);
}

void ServerUnderTest::TrainMany(int count, const std::string& settings,
                                int training_decisions) const {
  const auto pattern = Yaml<v1::CreateExperimentRequest>(
      "experiment: {arms: [A, B, C, D, E, F, G, H, I, J], " + settings + "}");
  InParallel(16, count, [&](size_t i) {
    v1::CreateExperimentRequest request = pattern;
    request.mutable_experiment()->set_name(absl::StrFormat("e%d", i));
    Must(client_->Call(&v1::Experiments::Stub::CreateExperiment, request));
  });
  const int batches = (count * training_decisions + kMaxBatchItems - 1) / kMaxBatchItems;
  InParallel(4, batches, [&](size_t i) {
    const auto chosen = Must(
        client_->Call(&Allocator::BatchChooseArm,
                      BatchOver(count, static_cast<int>(i) * kMaxBatchItems, 1, kMaxBatchItems)));
    Random random(i);
    v1::BatchRecordRewardRequest clicks;
    for (const v1::ChooseArmResponse& response : chosen.responses()) {
      if (Uniform(random) >= 0.05 + 0.005 * (response.arm().at(0) - 'A')) continue;
      v1::RecordRewardRequest& click = *clicks.add_requests();
      click.set_decision_id(response.decision_id());
      click.set_reward(1);
    }
    Must(client_->Call(&Allocator::BatchRecordReward, clicks));
  });
}

void ServerUnderTest::Edit(const std::string& name,
                           const std::function<void(v1::Experiment&)>& change) const {
  v1::UpdateExperimentRequest update;
  *update.mutable_experiment() = Must(client_->Call(
      &v1::Experiments::Stub::GetExperiment, Yaml<v1::GetExperimentRequest>("name: " + name)));
  change(*update.mutable_experiment());
  Must(client_->Call(&v1::Experiments::Stub::UpdateExperiment, update));
}

Speed ServerUnderTest::TimeDecisions(double decisions, const std::function<void()>& send) {
  const double before = Metric("banditd_decisions_total");
  const Speed speed = Time(pid(), [&] {
    send();
    return decisions;
  });
  Require(Metric("banditd_decisions_total") - before == decisions, "every decision is made");
  return speed;
}

Speed ServerUnderTest::Decide(const std::string& address,
                              const std::vector<const google::protobuf::Message*>& requests,
                              int calls, double decisions, const Words& flags) {
  return TimeDecisions(decisions, [&] {
    H2load((ca_file_.empty() ? "http://" : "https://") + address, requests, calls, flags);
  });
}

Speed ServerUnderTest::FreshBatches(const v1::ChooseArmRequest& plain, const Vary& vary) {
  // Whichever is reached first, they take some tenths of a second to decide.
  constexpr size_t kMaxBatches = 400;
  constexpr size_t kMaxBytes = 64'000'000;
  Random random(++draws_);
  std::vector<std::string> batches;
  for (size_t bytes = 0; batches.size() < kMaxBatches && bytes < kMaxBytes;) {
    google::protobuf::Arena arena;
    auto& batch = *v1::BatchChooseArmRequest::default_instance().New(&arena);
    while (batch.requests_size() < kBatch) vary(*batch.add_requests() = plain, random);
    bytes += batches.emplace_back(batch.SerializeAsString()).size();
  }
  const int slots = std::max(plain.slots(), 1);
  const Speed speed = TimeDecisions(static_cast<double>(batches.size() * kBatch * slots), [&] {
    InParallel(4, batches.size(), [&](size_t i) {
      Require(client_->CallWithBytes("/bandit.v1.Allocator/BatchChooseArm", batches[i]) == grpc::OK,
              "each batch is answered");
    });
  });
  return {speed.per_second / slots, speed.cpu_nanos * slots};
}

Speed ServerUnderTest::Unary(const v1::ChooseArmRequest& request, int calls,
                             const Words& h2load_flags) {
  return Decide(server_->address(), {&request}, calls, calls, h2load_flags);
}

Speed ServerUnderTest::UnaryOverHttp(const v1::ChooseArmRequest& request, int calls,
                                     const Words& h2load_flags) {
  return Decide(server_->LoggedAddress("metrics on "), {&request}, calls, calls, h2load_flags);
}

Speed ServerUnderTest::Batches(std::span<const v1::BatchChooseArmRequest> batches,
                               int calls_of_each, const Words& h2load_flags) {
  std::vector<const google::protobuf::Message*> requests;
  double decisions = 0;
  for (const v1::BatchChooseArmRequest& batch : batches) {
    requests.push_back(&batch);
    decisions += 1.0 * batch.requests_size() * calls_of_each;
  }
  return Decide(server_->address(), requests, calls_of_each, decisions, h2load_flags);
}

Speed ServerUnderTest::Batches(const v1::ChooseArmRequest& request, bool over_http) {
  const v1::BatchChooseArmRequest batch = BatchOf(request);
  const auto send = [&](double seconds, Speed speed) {
    const int calls = std::max(16, static_cast<int>(seconds * speed.per_second / kBatch));
    return Decide(over_http ? server_->LoggedAddress("metrics on ") : server_->address(), {&batch},
                  calls, 1.0 * calls * kBatch, Shape(8, 1));
  };
  if (last_speed_.per_second == 0) last_speed_ = send(0.2, send(0, {}));
  return last_speed_ = send(0.5, last_speed_);
}

Speed ServerUnderTest::Load(const std::string& experiment, int decisions, const Words& flags) {
  double seconds = 0;
  Speed speed = Time(pid(), [&] {
    const Finished load =
        server_->Ctl(Words{"load", "-f", folder_.Write("world.yaml", World(10)), "--experiment",
                           experiment, "--decisions", std::to_string(decisions), "--json"} +
                     flags);
    Require(load.code == 0, "the load's tally is the server's: " + load.err);
    seconds = NumberIn(load.out, R"("seconds": ([\d.]+))");
    return decisions;
  });
  speed.per_second = decisions / seconds;
  return speed;
}

std::string ServerUnderTest::Curl(const std::string& path, const Words& flags) const {
  const std::string url = server_->LoggedAddress("metrics on ") + path;
  return MustRun(
      Words{"curl", "--silent", "--fail", "--noproxy", "*"} + flags +
      (ca_file_.empty() ? Words{"http://" + url} : Words{"--cacert", ca_file_, "https://" + url}));
}

double ServerUnderTest::TimeCommand(const Words& words) const {
  return Seconds([&] {
    const Finished command = server_->Ctl(words);
    Require(command.code == 0, words[0] + " succeeds: " + command.err);
  });
}

double ServerUnderTest::Metric(const std::string& name) const {
  const std::string metrics = Curl("/metrics", {});
  return std::stod(metrics.substr(metrics.find("\n" + name + " ") + name.size() + 2));
}

double ServerUnderTest::Fetch(const std::string& path) const {
  return std::stod(Curl(path, {"--output", "/dev/null", "--write-out", "%{time_total}"}));
}

double ServerUnderTest::Post(const std::string& method, const std::string& request) const {
  return std::stod(
      Curl("/bandit.v1.Experiments/" + method,
           {"--json", request, "--output", "/dev/null", "--write-out", "%{time_total}"}));
}

v1::BatchChooseArmRequest BatchOf(const v1::ChooseArmRequest& request) {
  v1::BatchChooseArmRequest batch;
  while (batch.requests_size() < kBatch) *batch.add_requests() = request;
  return batch;
}

ServerUnderTest::Vary SomeArms(int eligible, int arms, bool with_bids) {
  std::vector<std::string> names;
  while (std::ssize(names) < arms) names.push_back(absl::StrFormat("arm-%d", names.size() + 1));
  return [=](v1::ChooseArmRequest& request, Random& random) mutable {
    for (int i = 0; i < eligible; ++i) {
      std::swap(names[i], names[i + UniformIndex(random, arms - i)]);
      request.mutable_eligible()->add_arms(names[i]);
      if (with_bids) (*request.mutable_bids())[names[i]] = 0.5 + Uniform(random);
    }
  };
}

v1::BatchChooseArmRequest BatchOver(int count, int first, int step, int size) {
  v1::BatchChooseArmRequest batch;
  for (int64_t i = 0; i < size; ++i)
    batch.add_requests()->set_experiment(absl::StrFormat("e%d", (first + i * step) % count));
  return batch;
}

void InParallel(int threads, size_t count, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> workers(threads);
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      for (size_t i = next++; i < count; i = next++) work(i);
    });
  }
}

}  // namespace banditd::bench
