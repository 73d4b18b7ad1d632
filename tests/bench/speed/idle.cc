#include <thread>

#include "absl/strings/str_format.h"
#include "server/engine/limits.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/subject.h"

namespace banditd::bench {
namespace {

std::string Milliseconds(double seconds) { return absl::StrFormat("%.1f ms", seconds * 1e3); }

}  // namespace

void Idle() {
  Heading("100,000 experiments of 10 arms");
  constexpr int kCount = kMostExperiments;
  Subject subject;
  const double empty = ResidentBytes(subject.pid());
  const auto each = [&] {
    return absl::StrFormat("%.2f KiB", (ResidentBytes(subject.pid()) - empty) / kCount / 1024);
  };
  Print("creating 100,000, and 40 decisions on each",
        absl::StrFormat("%.1f s", Seconds([&] { subject.TeachMany(kCount, "", 40); })));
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

}  // namespace banditd::bench
