#include "absl/strings/str_format.h"
#include "server/base/text.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"

namespace banditd::bench {
namespace {

void Run(const std::string& name, double count, const Words& arguments) {
  const double seconds = Seconds([&] { MustRun(Words{BANDITCTL} + arguments); });
  Print(name, absl::StrFormat("%11s/s", FormatCount(std::llround(count / seconds))));
}

void Simulate(const std::string& name, int decisions, int runs, const std::string& world) {
  const TempDir folder;
  Run("simulate, " + name, 1.0 * decisions * runs,
      {"simulate", "-f", folder.Write("scenario", "world: {" + world + "}"), "--decisions",
       std::to_string(decisions), "--runs", std::to_string(runs), "--threads", "1"});
}

void ReadLog(int decisions) {
  const TempDir folder;
  {
    ServerUnderTest subject({"--decision-log", folder / "log", "--decision-log-size", "10GB"});
    subject.Load("e", decisions, {"--batch", "256", "--rate", "500000"});
    Require(subject.server().Stop() == 0, "the server stops cleanly");
  }
  const std::string size = " of " + FormatCount(decisions);
  Run("evaluate, a log" + size, decisions, {"evaluate", folder / "log"});
  Run("export, a log" + size, decisions, {"export", folder / "log", "-o", folder / "rows.csv"});
  Run("evaluate, the exported CSV" + size, decisions, {"evaluate", folder / "rows.csv"});
}

}  // namespace

void Offline() {
  Heading("Commands that need no server, on one core; decisions a second");
  const auto drawn = [](int arms) {
    return absl::StrFormat("random_arms: {count: %d, ctr: 0.005, spread: 0.3}", arms);
  };
  Simulate("2 arms", 100'000, 200, drawn(2));
  Simulate("10 arms, late and swinging", 500'000, 30,
           drawn(10) + ", click_delay_mean: 1h, base_rate_swing: {amplitude: 0.6, period: 8h}");
  Simulate("1,000 arms", 10'000'000, 1, drawn(1000));
  Simulate("4 arms, 2 features", 200'000, 10,
           drawn(4) + ", features: [{name: a, categories: [x, y, z]}, {name: b, max: 1}]");
  ReadLog(100'000);
  ReadLog(1'000'000);
}

}  // namespace banditd::bench
