// Compares the regret of three replicas with that of one server on the same traffic, and measures
// how soon replicas agree. Many experiments are served at once, and each counts as one run.
#include <deque>
#include <iostream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/sim/study.h"
#include "tests/support/reports.h"
#include "tests/support/server.h"
#include "tests/support/test_store.h"

namespace banditd {
namespace {

using Allocator = v1::Allocator::Stub;
using Steady = std::chrono::steady_clock;

constexpr int kExperiments = 500;
constexpr int kDecisions = 2400;
// A run lasts 12 s, which is 120 refreshes.
constexpr auto kDecisionInterval = std::chrono::milliseconds(5);
constexpr std::array kRates{0.1, 0.12, 0.14, 0.16};

class Fleet {
 public:
  explicit Fleet(int size) {
    for (int i = 0; i < size; ++i)
      clients_.emplace_back(Endpoint{servers_.emplace_back(store_.flags()).address()});
  }

  const PlainClient& operator[](size_t i) const { return clients_[i % clients_.size()]; }

  void AwaitExperiment(const std::string& name) const {
    for (const PlainClient& client : clients_) Eventually([&] { return client.Report(name).ok(); });
  }

 private:
  TestStore store_{Database::kPostgres};
  std::deque<Server> servers_;
  std::deque<PlainClient> clients_;
};

void AddRuns(int replicas, const std::string& policy, uint64_t seed,
             std::vector<sim::Simulation::Run>& runs) {
  const Fleet fleet(replicas);
  v1::BatchChooseArmRequest chooses;
  for (int e = 0; e < kExperiments; ++e) {
    fleet[0].Create(absl::StrCat("{name: e", e, ", arms: [0, 1, 2, 3], policy: ", policy, "}"));
    chooses.add_requests()->set_experiment(absl::StrCat("e", e));
  }
  fleet.AwaitExperiment(absl::StrCat("e", kExperiments - 1));

  std::vector<sim::Simulation::Run> fresh(kExperiments);
  Random random(seed);
  const auto start = Steady::now();
  for (int n = 0; n < kDecisions; ++n) {
    std::this_thread::sleep_until(start + n * kDecisionInterval);
    const auto chosen = Must(fleet[n].Call(&Allocator::BatchChooseArm, chooses));
    v1::BatchRecordRewardRequest rewards;
    for (int e = 0; e < kExperiments; ++e) {
      const double rate = kRates.at(std::stoi(chosen.responses(e).arm()));
      fresh[e].set_regret(fresh[e].regret() + kRates.back() - rate);
      if (Uniform(random) < rate)
        rewards.add_requests()->set_decision_id(chosen.responses(e).decision_id());
    }
    Must(fleet[UniformIndex(random, 3)].Call(&Allocator::BatchRecordReward, rewards));
  }
  runs.insert(runs.end(), fresh.begin(), fresh.end());
}

void CompareRegret(const std::string& policy, int rounds) {
  std::vector<sim::Simulation::Run> one;
  std::vector<sim::Simulation::Run> three;
  for (int round = 0; round < rounds; ++round) {
    AddRuns(1, policy, round, one);
    AddRuns(3, policy, round, three);
  }
  const auto alone = Summarize(one);
  const auto shared = Summarize(three);
  std::cout << absl::StrFormat(
                   "%s: one server loses %.1f ± %.1f, three replicas %.1f ± %.1f: %.2f times",
                   policy, alone.regret(), alone.regret_error(), shared.regret(),
                   shared.regret_error(), shared.regret() / alone.regret())
            << '\n'
            << std::flush;
}

void MeasureLag() {
  const Fleet fleet(3);
  fleet[0].Create("{name: e, arms: [A]}");
  fleet.AwaitExperiment("e");
  std::chrono::duration<double, std::milli> longest{};
  for (int sent = 1; sent <= 30; ++sent) {
    Must(fleet[sent].Reward(Must(fleet[sent + 1].Choose()).decision_id()));
    const auto start = Steady::now();
    for (int i = 0; i < 3; ++i)
      if (!Eventually(
              [&] { return TotalOf(Must(fleet[i].Report())) == Sums{sent, sent, 1.0 * sent}; }))
        throw std::runtime_error("a replica never caught up");
    longest = std::max<decltype(longest)>(longest, Steady::now() - start);
  }
  std::cout << absl::StrFormat(
      "a decision and its reward showed on all three within %.0f ms, in 30 tries\n",
      longest.count());
}

}  // namespace
}  // namespace banditd

// Usage: replicas_bench [ROUNDS]
int main(int argc, char** argv) try {
  const int rounds = argc > 1 ? std::stoi(argv[1]) : 2;
  banditd::CompareRegret("thompson", rounds);
  banditd::CompareRegret("{epsilon_greedy: {constant: 0.1}}", rounds);
  banditd::MeasureLag();
} catch (const std::exception& error) {
  std::cerr << "replicas_bench: " << error.what() << "\n";
  return 1;
}
