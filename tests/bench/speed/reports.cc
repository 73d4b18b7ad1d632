#include "absl/strings/str_format.h"
#include "client/sim/percentile.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"

namespace banditd::bench {
namespace {

void Measure(ServerUnderTest& subject, const std::string& name, int arms,
             const std::string& world = "") {
  const std::string experiment = subject.Train(name, arms, "thompson", world).experiment();
  const auto median = [](const std::function<double()>& time) {
    return 1e3 * Percentile({time(), time(), time(), time(), time()}, 0.5);
  };
  const auto ctl = [&](const Words& words) {
    return median([&] { return subject.TimeCommand(words); });
  };
  const auto post = [&](const char* method) {
    return median(
        [&] { return subject.Post(method, absl::StrFormat(R"({"name": "%s"})", experiment)); });
  };
  Print(absl::StrFormat("%d arms%s", arms, world.empty() ? "" : ", with features"),
        absl::StrFormat("%9.1f %9.1f %9.1f %9.1f %9.1f", median([&] {
                          return Seconds([&] { Must(subject.client().Report(experiment)); });
                        }),
                        post("GetReport"), post("GetTimeline"), ctl({"report", experiment}),
                        ctl({"report", experiment, "--csv"})));
}

}  // namespace

void Reports() {
  Heading("Reports, in milliseconds");
  Print("", "GetReport   as JSON  timeline banditctl     --csv");
  ServerUnderTest subject;
  for (const int arms : {10, 1000, 10'000}) Measure(subject, absl::StrFormat("e%d", arms), arms);
  Measure(subject, "contextual", 100,
          "features: [{name: a, max: 1}, {name: b, max: 1}, {name: c, max: 1}, {name: d, max: 1}]");
}

}  // namespace banditd::bench
