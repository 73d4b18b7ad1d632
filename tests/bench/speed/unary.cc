#include <fstream>
#include <thread>

#include "absl/strings/str_format.h"
#include "client/sim/percentile.h"
#include "tests/bench/speed/h2load.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"
#include "tests/bench/speed/valkey.h"

namespace banditd::bench {
namespace {

constexpr int kCalls = 20'000;

// The baseline is the same gRPC with an empty handler.
class EmptyHandler {
 public:
  EmptyHandler() {
    Eventually([&] { return process_.err().ends_with("\n"); });
    address_ = absl::StrFormat("127.0.0.1:%.0f", NumberIn(process_.err(), R"(127.0.0.1:(\d+))"));
  }

  const std::string& address() const { return address_; }

  Speed Unary(const v1::ChooseArmRequest& request, int calls, const Words& h2load_flags) {
    return Time(process_.pid(), [&] {
      H2load("http://" + address_, {&request}, calls, h2load_flags);
      return calls;
    });
  }

 private:
  const Process process_{OnServerCore() + Words{EMPTY_SERVER}};
  std::string address_;
};

// The 99th percentile of latency at a fixed rate, in microseconds. Each connection sends every
// 10 ms, and they start a millisecond apart so that the calls are spread out.
template <typename Target>
double Tail(Target& target, const v1::ChooseArmRequest& request, double per_second) {
  const TempDir folder;
  const int connections = static_cast<int>(per_second / 1000) * 10;
  target.Unary(request, connections * 100,
               Shape(connections, 8) + Words{"--rps", "100", "-r", std::to_string(connections / 10),
                                             "--rate-period", "1ms", "--log-file", folder / "log"});
  std::vector<double> latencies;
  std::ifstream log(folder / "log");
  for (double start = 0, status = 0, micros = 0; log >> start >> status >> micros;)
    latencies.push_back(micros);
  // The first tenth holds the setting up of connections.
  return Percentile({latencies.begin() + std::ssize(latencies) / 10, latencies.end()}, 0.99);
}

void CompareTails(EmptyHandler& empty, ServerUnderTest& subject,
                  const v1::ChooseArmRequest& request, double per_second) {
  std::vector<double> theirs;
  std::vector<double> ours;
  for (int round = 0; round < 11; ++round) {
    theirs.push_back(Tail(empty, request, per_second));
    ours.push_back(Tail(subject, request, per_second));
  }
  Print(absl::StrFormat("p99 at half load, %.0f,000 a second", per_second / 1000),
        absl::StrFormat("%.0f us, %.2f x the empty handler's %.0f us", Percentile(ours, 0.5),
                        Percentile(ours, 0.5) / Percentile(theirs, 0.5), Percentile(theirs, 0.5)));
}

// The last pause is long enough for the idle experiment to be serialised, and for gRPC to end its
// threads.
void CompareAfterIdling(const EmptyHandler& empty, const ServerUnderTest& subject) {
  const PlainClient peer({empty.address()});
  Must(peer.Choose());
  double theirs = 0;
  double ours = 0;
  for (const double pause : {0.01, 0.03, 0.1, 0.1, 0.3, 0.3, 1.0, 1.0, 3.0, 35.0}) {
    std::this_thread::sleep_for(std::chrono::duration<double>(pause));
    ours = std::max(ours, Seconds([&] { Must(subject.client().Choose()); }));
    theirs = std::max(theirs, Seconds([&] { Must(peer.Choose()); }));
  }
  Print("slowest call after pauses of 10 ms to 35 s",
        absl::StrFormat("%.2f ms; the empty handler's %.2f ms", ours * 1e3, theirs * 1e3));
}

}  // namespace

void Unary() {
  Heading("Unary ChooseArm, beside an empty handler on the same gRPC");
  EmptyHandler empty;
  Valkey valkey("everysec");
  ServerUnderTest subject;
  const auto request = subject.Train("e", 10, "thompson");
  double full_load = 0;
  for (const auto& [connections, depth] : {std::pair(8, 32), std::pair(50, 1)}) {
    const Words shape = Shape(connections, depth);
    const auto speeds = Alternate(3, {[&] { return empty.Unary(request, kCalls, shape); },
                                      [&] { return subject.Unary(request, kCalls, shape); }});
    const std::string name = absl::StrFormat(", %d connections x %d", connections, depth);
    Print("the Valkey script" + name, valkey.Choose(2 * kCalls, connections, depth));
    Print("the empty handler" + name, speeds[0]);
    Print("ChooseArm" + name, speeds[1], "empty", speeds[0]);
    full_load = speeds[0].per_second;
  }
  Print("banditctl load --plain, 256 in flight",
        subject.Load("e", kCalls, {"--plain", "--concurrency", "256"}));
  CompareTails(empty, subject, request, full_load / 2);
  CompareAfterIdling(empty, subject);
}

}  // namespace banditd::bench
