#include <thread>

#include "absl/strings/str_format.h"
#include "server/engine/limits.h"
#include "tests/bench/speed/h2load.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/subject.h"

namespace banditd::bench {
namespace {

std::string Milliseconds(double seconds) { return absl::StrFormat("%.1f ms", seconds * 1e3); }

// Every item of a batch is for another experiment, so each experiment is in every commit. The run
// is long enough to hold their checkpoints.
void MeasureActive(const std::string& name, const std::string& policy) {
  constexpr int kActive = 10'000;
  Subject subject;
  subject.TeachMany(kActive, "policy: " + policy, 200);
  std::vector<v1::BatchChooseArmRequest> batches;
  for (int first = 0; first < kActive; first += kBatch)
    batches.push_back(BatchOver(kActive, first * 7919, 7919));
  const Speed spread = subject.Batches(batches, 3000, Shape(1, 1));
  Subject lone;
  lone.TeachMany(1, "policy: " + policy, 200);
  const auto one = Alternate(3, {[&] { return lone.Batches(BatchOver(1, 0, 0)); }});
  Print(name + ", 10,000 experiments, mixed in each batch", spread, "one", one[0]);
}

void MeasureIdle() {
  constexpr int kCount = kMostExperiments;
  Subject subject;
  const double empty = ResidentBytes(subject.pid());
  const auto each = [&] {
    return absl::StrFormat("%.2f KiB", (ResidentBytes(subject.pid()) - empty) / kCount / 1024);
  };
  Print("creating 100,000, and 40 decisions on each", absl::StrFormat("%.1f s", Seconds([&] {
          subject.TeachMany(kCount, "", 40);
        })));
  Print("memory for each, while it is busy", each());
  Require(Eventually([&] { return subject.Metric("banditd_experiments_awake") == 0; }),
          "idle experiments fall asleep");
  std::this_thread::sleep_for(std::chrono::seconds(2));
  Print("memory for each, once it is idle", each());
  Print("start-up, to the first answer", absl::StrFormat("%.2f s", subject.Restart()));
  Print("memory for each, after that", each());

  const auto ctl = [&](const Words& words) {
    return Milliseconds(Seconds([&] { Require(subject.server().Ctl(words).code == 0, words[0]); }));
  };
  Print("banditctl list", ctl({"list"}));
  Print("the dashboard's list", Milliseconds(subject.Fetch("/api/experiments")));
  Print("the dashboard's search, finding nothing",
        Milliseconds(subject.Fetch("/api/experiments?search=nothing")));
  const TempDir folder;
  const double backup = Seconds(
      [&] { MustRun({BANDITD, "backup", "--data", subject.data(), "--to", folder / "copy"}); });
  Print(absl::StrFormat("banditd backup, %d MB",
                        std::filesystem::file_size(folder / "copy/banditd.db") / 1'000'000),
        Milliseconds(backup));
}

}  // namespace

void Scale() {
  Heading("Many experiments of 10 arms");
  MeasureActive("epsilon=0.1", "{epsilon_greedy: {constant: 0.1}}");
  MeasureActive("thompson", "thompson");
  MeasureIdle();
}

}  // namespace banditd::bench
