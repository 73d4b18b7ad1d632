#include "absl/strings/str_format.h"
#include "tests/bench/speed/builds.h"
#include "tests/bench/speed/h2load.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"
#include "tests/bench/speed/valkey.h"

namespace banditd::bench {
namespace {

// The sizes are checked against the limit, 10,000 arms, too.
void MeasureArms(ServerUnderTest& subject, const v1::ChooseArmRequest& ten,
                 const std::string& policy) {
  const auto thousand = subject.Train(ten.experiment() + "-1000", 1000, policy);
  const auto largest = subject.Train(ten.experiment() + "-10000", 10'000, policy);
  const auto speeds =
      Alternate(3, {[&] { return subject.Batches(ten); }, [&] { return subject.Batches(thousand); },
                    [&] { return subject.Batches(largest); }});
  Print(policy + ", 1,000 arms", speeds[1], "10 arms", speeds[0]);
  Print(policy + ", 10,000 arms", speeds[2], "10 arms", speeds[0]);
}

void MeasureMemory(ServerUnderTest& subject, const v1::ChooseArmRequest& request) {
  const v1::BatchChooseArmRequest batch = BatchOf(request);
  const double before = ResidentBytes(subject.pid());
  constexpr int kCalls = 40'000;
  subject.Batches({&batch, 1}, kCalls, Shape(8, 1));
  const double after = ResidentBytes(subject.pid());
  Print("memory around 10 million unrewarded decisions",
        absl::StrFormat("%.1f MB, then %.1f MB: %.3f bytes each", before / 1e6, after / 1e6,
                        (after - before) / kCalls / kBatch));
}

}  // namespace

void Batches() {
  Valkey valkey("everysec");
  Builds builds;
  ServerUnderTest& subject = builds.own();
  Heading("Decisions in batches of 256, from 8 connections, beside " + valkey.Version());
  const auto greedy = builds.Train("greedy", 10, "epsilon=0.1");
  const auto thompson = builds.Train("thompson", 10, "thompson");
  const Words load{"--batch", "256", "--concurrency", "8"};
  const auto speeds = Alternate(
      7, {[&] { return valkey.Choose(256 * kBatch, 8, kBatch); },
          [&] { return subject.Batches(greedy); }, [&] { return subject.Batches(thompson); },
          [&] { return subject.Batches(thompson, /*over_http=*/true); },
          [&] { return subject.Load("thompson", 500'000, load); }});
  Print("the Valkey script, pipelined as deep", speeds[0]);
  Print("epsilon=0.1, 10 arms, h2load", speeds[1], "Valkey", speeds[0]);
  Print("thompson, 10 arms, h2load", speeds[2], "Valkey", speeds[0]);
  Print("the same on --http", speeds[3], "Valkey", speeds[0]);
  Print("thompson, banditctl load, with its clicks", speeds[4], "Valkey", speeds[0]);
  for (const v1::ChooseArmRequest& request : {greedy, thompson})
    builds.Compare(
        request.experiment() + ", again",
        [&](ServerUnderTest& server) { return server.Batches(request); }, /*rounds=*/11);
  MeasureMemory(subject, thompson);
  MeasureArms(subject, greedy, "epsilon=0.1");
  MeasureArms(subject, thompson, "thompson");
}

}  // namespace banditd::bench
