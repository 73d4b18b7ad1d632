#include <latch>

#include "absl/strings/str_format.h"
#include "client/lib/client.h"
#include "client/sim/percentile.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"
#include "tests/bench/speed/valkey.h"

namespace banditd::bench {
namespace {

constexpr int kInFlight = 256;

// Each of the callers starts its next call from the callback of its last.
class Callers {
 public:
  Callers(Client& client, const v1::ChooseArmRequest& request, int calls)
      : client_(client), request_(request), left_(calls) {
    for (int i = 0; i < kInFlight; ++i) Next();
    ended_.wait();
  }

 private:
  void Next() {
    if (left_-- <= 0) return ended_.count_down();
    client_.Choose(request_, "", [this](const Client::Choice& choice) {
      Must(StatusOf(choice.status));
      Next();
    });
  }

  Client& client_;
  const v1::ChooseArmRequest& request_;
  std::atomic<int> left_;
  std::latch ended_{kInFlight};
};

void CompareLatency(const ServerUnderTest& subject, Client& client,
                    const v1::ChooseArmRequest& request) {
  std::vector<double> plain;
  std::vector<double> merged;
  for (int i = 0; i < 10'000; ++i) {
    plain.push_back(Seconds([&] { Must(subject.client().Choose(request.experiment())); }));
    merged.push_back(Seconds([&] { Must(StatusOf(client.Choose(request, "").status)); }));
  }
  const double ours = Percentile(merged, 0.5);
  Print("one call at a time, median", absl::StrFormat("%.0f us, %.2f x a plain stub's", ours * 1e6,
                                                      ours / Percentile(plain, 0.5)));
}

}  // namespace

void Library() {
  Heading("Single calls through the client library, 256 in flight");
  Valkey valkey("everysec");
  ServerUnderTest subject;
  const auto request = subject.Train("e", 10, "thompson");
  Client client({.endpoint = {subject.server().address()}, .deadline = std::chrono::seconds(5)});
  const auto call = [&] {
    constexpr int kCalls = 500'000;
    const Callers callers(client, request, kCalls);
    return kCalls;
  };
  const auto speeds =
      Alternate(3, {[&] { return valkey.Choose(256 * kInFlight, 8, kInFlight / 8); },
                    [&] { return Time(subject.pid(), call); },
                    [&] { return subject.Load("e", 300'000, {"--concurrency", "256"}); }});
  Print("the Valkey script, 8 connections x 32", speeds[0]);
  Print("Client::Choose", speeds[1], "Valkey", speeds[0]);
  Print("banditctl load, with its clicks", speeds[2], "Valkey", speeds[0]);
  CompareLatency(subject, client, request);
}

}  // namespace banditd::bench
