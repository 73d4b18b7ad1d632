#include <future>

#include "absl/strings/str_format.h"
#include "tests/bench/speed/h2load.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"

namespace banditd::bench {
namespace {

constexpr int kActive = 10'000;

// Returns a batch for each of 40 connections. Together they reach all `count` experiments.
std::vector<v1::BatchChooseArmRequest> BatchesOver(int count) {
  // The stride is prime, so that neighbours in a batch are not neighbours in memory.
  constexpr int kStride = 7919;
  std::vector<v1::BatchChooseArmRequest> batches;
  for (int first = 0; first < kActive; first += kBatch)
    batches.push_back(BatchOver(count, first * kStride, kStride));
  return batches;
}

// Every item of a batch is for another experiment, so each experiment is in every commit. The run
// is long enough to hold their checkpoints.
void Measure(const std::string& name, const std::string& policy) {
  const Speed one = [&] {
    ServerUnderTest lone;
    lone.TrainMany(1, "policy: " + policy, 200);
    return Alternate(3, {[&] { return lone.Batches(BatchesOver(1), 150, Shape(1, 1)); }})[0];
  }();
  ServerUnderTest subject;
  subject.TrainMany(kActive, "policy: " + policy, 200);
  const int calls = static_cast<int>(7 * one.per_second / kActive);
  auto spread = std::async(std::launch::async, [&] {
    return subject.Batches(BatchesOver(kActive), calls, Shape(1, 1));
  });
  double oldest = 0;
  while (spread.wait_for(std::chrono::milliseconds(130)) != std::future_status::ready)
    oldest = std::max(oldest, subject.Metric("banditd_refresh_age_seconds"));
  Print(name + ", mixed in each batch", spread.get(), "one", one);
  Print("the longest time seen since a commit", absl::StrFormat("%.0f ms", oldest * 1e3));
}

}  // namespace

void Busy() {
  Heading("10,000 busy experiments of 10 arms, in batches of 256");
  Measure("epsilon=0.1", "{epsilon_greedy: {constant: 0.1}}");
  Measure("thompson", "thompson");
}

}  // namespace banditd::bench
