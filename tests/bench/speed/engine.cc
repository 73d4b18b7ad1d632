#include <spdlog/spdlog.h>
#include <unistd.h>

#include "absl/strings/str_format.h"
#include "server/engine/serving/decide.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"
#include "tests/support/test_engine.h"

namespace banditd::bench {
namespace {

// Draws and counts decisions, with no id and no response: a core for each of the experiments.
Speed Decide(const std::vector<ExperimentPtr>& experiments) {
  constexpr int kBatches = 15'000;
  const std::vector<ChooseRequest> requests(kBatch);
  return Time(getpid(), [&] {
    std::atomic<int64_t> made = 0;
    InParallel(static_cast<int>(experiments.size()), experiments.size(), [&](size_t core) {
      PinThisThread(static_cast<int>(core));
      Random random(core);
      int64_t count = 0;
      for (int i = 0; i < kBatches; ++i) {
        banditd::Decide(
            *experiments[core], {requests, TestEngine::kStart, random},
            [&](const Definition&, const Answer& answer) { count += answer.has_arm() ? 1 : 0; });
      }
      made += count;
    });
    return static_cast<double>(made);
  });
}

ExperimentPtr Train(TestEngine& engine, const std::string& name, const std::string& policy) {
  engine.Create(
      absl::StrFormat("{name: %s, arms: [A, B, C, D, E, F, G, H, I, J], policy: %s}", name,
                      policy == "thompson" ? policy : "{epsilon_greedy: {constant: 0.1}}"));
  const auto decisions = engine.ChooseMany(4000, Yaml<v1::ChooseArmRequest>("experiment: " + name));
  int clicks = 0;
  for (const v1::ChooseArmResponse& decision : decisions) {
    if (decision.arm() == "C" && ++clicks <= 20) Must(engine.Reward(decision.decision_id()));
  }
  Experiment::View view = Must(engine.operations.Observe(name));
  return std::make_shared<Experiment>(view.definition, std::move(view.statistics), 2);
}

Speed Seal() {
  const Keyring keyring(Must(Keyring::Rotate({}, 0)));
  return Time(getpid(), [&] {
    Decision decision{.arm = 0};
    for (; decision.counter < 5'000'000; ++decision.counter) keyring.Seal(decision);
    return static_cast<double>(decision.counter);
  });
}

}  // namespace

void EngineAlone() {
  Heading("The engine alone, on one experiment of 10 arms, in batches of 256");
  spdlog::set_level(spdlog::level::warn);
  const TestStore store(Database::kSqlite);
  TestEngine engine(store, TestEngine::kStart, {});
  for (const std::string policy : {"epsilon-greedy", "thompson"}) {
    const ExperimentPtr hot = Train(engine, policy, policy);
    const ExperimentPtr other = Train(engine, policy + "-2", policy);
    const auto speeds =
        Alternate(5, {[&] { return Decide({hot}); }, [&] { return Decide({hot, hot}); },
                      [&] { return Decide({hot, other}); }});
    Print(policy + ", one thread", speeds[0]);
    Print(policy + ", two threads", speeds[1], "one", speeds[0]);
    Print(policy + ", two threads with an experiment each", speeds[2], "one", speeds[0]);
  }
  Print("sealing an id", Seal());
}

}  // namespace banditd::bench
