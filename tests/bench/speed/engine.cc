#include <unistd.h>

#include "absl/strings/str_format.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/subject.h"
#include "tests/support/test_engine.h"

namespace banditd::bench {
namespace {

// Draws and counts decisions on each of `threads` cores, with no id and no response.
Speed Decide(Experiment& experiment, int threads) {
  constexpr int kBatches = 100'000;
  const v1::ChooseArmRequest request;
  const std::vector requests(kBatch, &request);
  return Time(getpid(), [&] {
    std::atomic<int64_t> made = 0;
    InParallel(threads, threads, [&](size_t core) {
      PinThisThread(static_cast<int>(core));
      Random random(core);
      int64_t count = 0;
      for (int i = 0; i < kBatches; ++i) {
        experiment.Decide({requests, TestEngine::kStart, random},
                          [&](const Definition&, const Answer& answer, Decision&) {
                            count += answer.arm == kNoArm ? 0 : 1;
                          });
      }
      made += count;
    });
    return static_cast<double>(made);
  });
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

void Engine() {
  Heading("The engine alone, on one experiment of 10 arms, in batches of 256, with its store on");
  const TestStore store(Database::kSqlite);
  TestEngine engine(store, TestEngine::kStart, {});
  for (const std::string policy : {"epsilon-greedy", "thompson"}) {
    engine.Create(
        absl::StrFormat("{name: %s, arms: [A, B, C, D, E, F, G, H, I, J], policy: %s}", policy,
                        policy == "thompson" ? policy : "{epsilon_greedy: {constant: 0.1}}"));
    const auto lessons = engine.ChooseMany(4000, Yaml<v1::ChooseArmRequest>("experiment: " + policy));
    for (size_t i = 0; i < lessons.size(); i += 40) Must(engine.Reward(lessons[i].decision_id()));
    const ExperimentPtr experiment = Must(engine.loop->registry().Find(policy));
    const auto speeds = Alternate(
        3, {[&] { return Decide(*experiment, 1); }, [&] { return Decide(*experiment, 2); }});
    Print(policy + ", one thread", speeds[0]);
    Print(policy + ", two threads", speeds[1], "one", speeds[0]);
  }
  Print("sealing an id", Seal());
}

}  // namespace banditd::bench
