// The client library beside a plain stub, with the server on one core and the caller on another.
#include <algorithm>
#include <iostream>
#include <latch>

#include "absl/strings/str_format.h"
#include "client/lib/client.h"
#include "tests/support/server.h"

namespace banditd {
namespace {

using Steady = std::chrono::steady_clock;
// Starts a decision, and says when it has been made.
using Start = std::function<void(std::function<void()>)>;

double SecondsSince(Steady::time_point start) {
  return std::chrono::duration<double>(Steady::now() - start).count();
}

double CallsPerSecond(const Start& start, int in_flight, int calls) {
  std::atomic<int> left = calls;
  std::latch ended(in_flight);
  const std::function<void()> next = [&] {
    left-- > 0 ? start([&] { next(); }) : ended.count_down();
  };
  const auto began = Steady::now();
  for (int i = 0; i < in_flight; ++i) next();
  ended.wait();
  return calls / SecondsSince(began);
}

void Compare() {
  const TempDir folder;
  const Server server({"--data", folder / "data"}, "127.0.0.1:0", {"taskset", "-c", "0"});
  const PlainClient plain({server.address()});
  plain.Create("{name: e, arms: [A, B, C, D, E, F, G, H, I, J]}");
  const auto request = Yaml<v1::ChooseArmRequest>("experiment: e");
  Client client({.endpoint = {server.address()}, .deadline = std::chrono::seconds(5)});

  std::array<std::vector<double>, 2> latencies;
  for (int i = 0; i < 40'000; ++i) {
    const auto began = Steady::now();
    i % 2 == 0 ? void(Must(plain.Choose())) : Must(StatusOf(client.Choose(request, "").status));
    latencies[i % 2].push_back(SecondsSince(began) * 1e6);
  }
  for (auto& each : latencies) std::ranges::sort(each);
  std::cout << absl::StrFormat("one at a time, median: stub %.1f us, library %.1f us: %.2f times\n",
                               latencies[0][10'000], latencies[1][10'000],
                               latencies[1][10'000] / latencies[0][10'000]);

  const auto stub = v1::Allocator::NewStub(ConnectAndWait({server.address()}));
  const double unary = CallsPerSecond(
      [&](const auto& done) {
        auto call = std::make_shared<std::pair<grpc::ClientContext, v1::ChooseArmResponse>>();
        stub->async()->ChooseArm(&call->first, &request, &call->second,
                                 [call, done](const grpc::Status& status) {
                                   Must(StatusOf(status));
                                   done();
                                 });
      },
      256, 100'000);
  const double merged = CallsPerSecond(
      [&](const auto& done) {
        client.Choose(request, "", [done](const Client::Choice& choice) {
          Must(StatusOf(choice.status));
          done();
        });
      },
      256, 2'000'000);
  std::cout << absl::StrFormat("256 in flight: stub %.0f a second, library %.0f: %.1f times\n",
                               unary, merged, merged / unary);
}

}  // namespace
}  // namespace banditd

// Run it under `taskset -c 1`.
int main() { banditd::Compare(); }
