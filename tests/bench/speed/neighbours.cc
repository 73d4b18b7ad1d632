#include "tests/support/neighbours.h"

#include <atomic>
#include <future>
#include <thread>

#include "absl/strings/str_format.h"
#include "client/sim/percentile.h"
#include "server/base/read_file.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"
#include "tests/support/test_engine.h"

namespace banditd::bench {
namespace {

using std::chrono::milliseconds;

// Each bystander calls at this interval. A call is timed from when it was due, so a stall counts
// against every call that it delays.
constexpr auto kInterval = milliseconds(10);

std::string TimeUntil(const std::atomic<bool>& done, const std::function<void()>& call) {
  std::vector<double> times;
  for (auto due = Steady::now(); !done; std::this_thread::sleep_until(due += kInterval)) {
    call();
    times.push_back(1e3 * SecondsSince(due));
  }
  return absl::StrFormat("%7.1f %7.1f", Percentile(times, 0.99), Percentile(times, 1));
}

class Neighbourhood {
 public:
  Neighbourhood() {
    Restart();
    client().Create("{name: e, arms: [A, B, C]}");
  }

  const PlainClient& client() const { return *client_; }
  const std::string& address() const { return server_->address(); }

  // The server has both cores, unlike in the other sections.
  void Restart() {
    if (server_ != nullptr) server_->Stop();
    server_ = std::make_unique<Server>(Words{"--data", folder_ / "data"}, "127.0.0.1:0",
                                       Words{"taskset", "-c", "0,1"});
    client_ = std::make_unique<PlainClient>(Endpoint{address()}, std::chrono::minutes(2));
  }

  // Prints what the bystanders saw while `load` ran.
  void Measure(const std::string& name, const std::function<void()>& load) {
    const PlainClient bystander({address()});
    Must(bystander.Choose());
    std::atomic<bool> done = false;
    auto decisions = std::async(std::launch::async,
                                [&] { return TimeUntil(done, [&] { Must(bystander.Choose()); }); });
    v1::BatchChooseArmRequest batch;
    for (int i = 0; i < 4096; ++i) batch.add_requests()->set_experiment("e");
    const auto ids = Must(bystander.Call(&v1::Allocator::Stub::BatchChooseArm, batch)).responses();
    auto rewards = std::async(std::launch::async, [&] {
      int next = 0;
      return TimeUntil(done,
                       [&] { Must(bystander.Reward(ids[next++ % ids.size()].decision_id())); });
    });
    const double written = Status("io", "wchar");
    const double seconds = Seconds(load);
    done = true;
    Print(name, absl::StrFormat("%s %s %7.1f %7.0f", decisions.get(), rewards.get(),
                                (Status("io", "wchar") - written) / seconds / 1e6,
                                Status("status", "VmHWM") / 1e3));
  }

 private:
  double Status(const std::string& file, const std::string& field) const {
    return NumberIn(Must(ReadFile(absl::StrFormat("/proc/%d/%s", server_->process().pid(), file))),
                    field + R"(:\s+(\d+))");
  }

  const TempDir folder_;
  std::unique_ptr<Server> server_;
  std::unique_ptr<PlainClient> client_;
};

// Asks for a thousand decisions a second, and clicks on one in fifty.
void FeedLargeModel(const PlainClient& client, int seconds) {
  Random random(std::random_device{}());
  auto due = Steady::now();
  for (int call = 0; call < 20 * seconds; ++call) {
    v1::BatchChooseArmRequest batch;
    for (int i = 0; i < 50; ++i) *batch.add_requests() = LargeModelRequest(random);
    const auto answers = Must(client.Call(&v1::Allocator::Stub::BatchChooseArm, batch));
    Must(client.Reward(answers.responses(0).decision_id()));
    std::this_thread::sleep_until(due += milliseconds(50));
  }
}

void MeasureLargeModel() {
  Neighbourhood server;
  server.Measure("quiet", [] { std::this_thread::sleep_for(std::chrono::seconds(5)); });
  server.client().Create(LargeModel());
  server.Measure("a large model, 1,000 decisions a second",
                 [&] { FeedLargeModel(server.client(), 30); });
  server.Measure("editing it", [&] {
    for (int i = 0; i < 2; ++i) {
      Must(server.client().Call(&v1::Experiments::Stub::PauseExperiment,
                                TestEngine::Named<v1::PauseExperimentRequest>("large")));
      Must(server.client().Call(&v1::Experiments::Stub::ResumeExperiment,
                                TestEngine::Named<v1::ResumeExperimentRequest>("large")));
    }
  });
  server.Restart();
  server.Measure("waking it, by 8 callers",
                 [&] { InParallel(8, 8, [&](size_t) { Must(server.client().Choose("large")); }); });
}

void MeasureGreedyCallers() {
  Neighbourhood server;
  server.client().Create(WideExperiment());
  Random random(std::random_device{}());
  const v1::BatchChooseArmRequest batch = WideBatch(random);
  server.Measure("4 batches at once, with bids over 3,000 arms", [&] {
    InParallel(4, 16, [&](size_t) {
      Must(server.client().Call(&v1::Allocator::Stub::BatchChooseArm, batch));
    });
  });

  server.Restart();
  server.client().Create(BulkyExperiment());
  for (const size_t connections : {1, 10}) {
    server.Measure(absl::StrFormat("%d x 500 unread batches of 4 MB", connections), [&] {
      std::vector<std::unique_ptr<UnreadCalls>> calls(connections);
      for (auto& call : calls) call = UnreadCalls::Batches(server.address(), 500);
      std::this_thread::sleep_for(std::chrono::seconds(3));
    });
  }
  server.Restart();
  server.Measure("1,000 open reflection streams", [&] {
    const auto streams = UnreadCalls::Reflection(server.address(), 1000);
    std::this_thread::sleep_for(std::chrono::seconds(3));
  });
}

}  // namespace

void Neighbours() {
  Heading(
      "Another experiment's decisions and rewards in ms, and the server's writes and peak memory");
  Print("", "decision p99, max  reward p99, max    MB/s      MB");
  MeasureLargeModel();
  MeasureGreedyCallers();
}

}  // namespace banditd::bench
