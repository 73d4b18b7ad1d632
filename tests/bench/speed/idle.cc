#include <thread>

#include "absl/strings/str_format.h"
#include "server/engine/definition/limits.h"
#include "server/engine/serving/statistics_codec.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"
#include "tests/support/counting.h"

namespace banditd::bench {
namespace {

// Returns the largest serialised size of an idle experiment: a full history, with rewards on every
// arm throughout.
std::string FullSize(double reward) {
  Statistics statistics;
  size_t max_bytes = 0;
  for (Millis time = 0; time < 30 * kDay; time += kHour) {
    for (int arm = 0; arm < 10; ++arm)
      CountSums(statistics, time, arm, {100'000, 500, 500 * reward, 500 * reward * reward});
    statistics.hours.clear();
    statistics.Coarsen();
    max_bytes = std::max(max_bytes, EncodeStatistics(statistics).size());
  }
  return absl::StrFormat("%.2f KiB", static_cast<double>(max_bytes) / 1024);
}

}  // namespace

void Idle() {
  Heading("100,000 experiments of 10 arms");
  constexpr int kCount = kMaxExperiments;
  ServerUnderTest subject;
  const double empty = ResidentBytes(subject.pid());
  const auto each = [&] {
    return absl::StrFormat("%.2f KiB", (ResidentBytes(subject.pid()) - empty) / kCount / 1024);
  };
  Print("creating 100,000, and 40 decisions on each",
        absl::StrFormat("%.1f s", Seconds([&] { subject.TrainMany(kCount, "", 40); })));
  Print("memory for each, while it is busy", each());
  Require(Eventually([&] { return subject.Metric("banditd_experiments_awake") == 0; }),
          "idle experiments fall asleep");
  std::this_thread::sleep_for(std::chrono::seconds(10));  // For jemalloc to give the pages back.
  Print("memory for each, once it is idle", each());
  Print("start-up, to the first answer", absl::StrFormat("%.2f s", subject.Restart()));
  Print("memory for each, after that", each());
  Print("packed statistics after a month of clicks", FullSize(1));
  Print("packed statistics after a month of revenue", FullSize(1.23));

  const auto ctl = [&](const Words& words) { return Milliseconds(subject.TimeCommand(words)); };
  Print("the console's first page, after the start",
        Milliseconds(subject.Post("ListSummaries", "{}")));
  Print("banditctl list, until all are summarised", ctl({"list"}));
  Print("banditctl list, again", ctl({"list"}));
  Print("memory for each, with its summary", each());
  for (const auto& [what, request] :
       {std::pair("the console's list, by name", "{}"),
        std::pair("by traffic, half-way down", R"({"order": "RECENT_SELECTIONS", "skip": 50000})"),
        std::pair("a search that finds nothing", R"({"nameContains": "nothing"})")})
    Print(what, Milliseconds(subject.Post("ListSummaries", request)));
  Print("/metrics", Milliseconds(subject.Fetch("/metrics")));
  Print("banditctl totals --by day --csv", ctl({"totals", "--by", "day", "--csv"}));
  const TempDir folder;
  const double backup = Seconds(
      [&] { MustRun({BANDITD, "backup", "--data", subject.data(), "--to", folder / "copy"}); });
  Print(absl::StrFormat("banditd backup, %d MB",
                        std::filesystem::file_size(folder / "copy/banditd.db") / 1'000'000),
        Milliseconds(backup));
}

}  // namespace banditd::bench
