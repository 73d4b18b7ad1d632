#include "tests/bench/speed/h2load.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/subject.h"

namespace banditd::bench {
namespace {

// Every item of a batch is for another experiment, so each experiment is in every commit. The run
// is long enough to hold their checkpoints.
void Measure(const std::string& name, const std::string& policy) {
  constexpr int kActive = 10'000;
  const Speed one = [&] {
    Subject lone;
    lone.TeachMany(1, "policy: " + policy, 200);
    return Alternate(3, {[&] { return lone.Batches(BatchOver(1, 0, 0)); }})[0];
  }();
  Subject subject;
  subject.TeachMany(kActive, "policy: " + policy, 200);
  std::vector<v1::BatchChooseArmRequest> batches;
  for (int first = 0; first < kActive; first += kBatch)
    batches.push_back(BatchOver(kActive, first * 7919, 7919));
  const Speed spread = subject.Batches(batches, 3000, Shape(1, 1));
  Print(name + ", mixed in each batch", spread, "one", one);
}

}  // namespace

void Busy() {
  Heading("10,000 busy experiments of 10 arms, in batches of 256");
  Measure("epsilon=0.1", "{epsilon_greedy: {constant: 0.1}}");
  Measure("thompson", "thompson");
}

}  // namespace banditd::bench
