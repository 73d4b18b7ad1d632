#include <filesystem>

#include "absl/strings/str_format.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"

namespace banditd::bench {
namespace {

void MeasureFolder(const ServerUnderTest& subject, int count) {
  const TempDir folder;
  for (int i = 0; i < count; ++i) {
    folder.Write(absl::StrFormat("%d.yaml", i),
                 absl::StrFormat("{name: of-%d-%d, arms: [A, B, C, D, E]}", count, i));
  }
  const std::string name = absl::StrFormat("apply, a folder of %d", count);
  Print(name, Milliseconds(subject.TimeCommand({"apply", "-f", folder / ""})));
  Print(name + ", unchanged", Milliseconds(subject.TimeCommand({"apply", "-f", folder / ""})));
}

void MeasureImport(const ServerUnderTest& subject, int arms) {
  const TempDir folder;
  const std::string name = absl::StrFormat("imported-%d", arms);
  const auto with_bid = [&](double bid) {
    std::string rows = "arm,url,bid,impressions,clicks\n";
    for (int i = 0; i < arms; ++i)
      absl::StrAppendFormat(&rows, "ad-%d,https://shop.example/%d,%g,1000,%d\n", i, i, bid, i % 20);
    return folder.Write("arms.csv", rows);
  };
  Print(absl::StrFormat("create --arms-csv, %d arms", arms),
        Milliseconds(subject.TimeCommand({"create", name, "--arms-csv", with_bid(0.4)})));
  Print(absl::StrFormat("arm import, %d new bids", arms),
        Milliseconds(subject.TimeCommand({"arm", "import", name, "-f", with_bid(0.5)})));
}

void MeasurePages(ServerUnderTest& subject) {
  if (!std::filesystem::exists(SCRIPTS "/../../../node_modules/playwright-core"))
    return Print("the console's pages", "not timed; they need `npm ci` and Chromium");
  const std::string origin = "http://" + subject.server().LoggedAddress("metrics on ");
  const auto open = [&](const std::string& name, const std::string& address, const char* selector) {
    Print(
        "the console, " + name,
        Milliseconds(std::stod(MustRun({"node", SCRIPTS "/page.js", origin + address, selector}))));
  };
  open("the list", "/", "tbody tr");
  for (const int arms : {10, 10'000}) {
    const auto name = subject.Train(absl::StrFormat("e%d", arms), arms, "thompson").experiment();
    open(absl::StrFormat("an experiment of %d arms", arms), "/#" + name, "canvas");
  }
}

}  // namespace

void Operating() {
  Heading("An operator's commands and pages");
  ServerUnderTest subject;
  for (const int count : {200, 2000}) MeasureFolder(subject, count);
  for (const int arms : {100, 10'000}) MeasureImport(subject, arms);
  Print("list, of all those", Milliseconds(subject.TimeCommand({"list"})));
  MeasurePages(subject);
}

}  // namespace banditd::bench
