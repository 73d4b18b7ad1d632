#include "absl/strings/str_format.h"
#include "tests/bench/speed/h2load.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"
#include "tests/support/certificate.h"

namespace banditd::bench {
namespace {

void MeasureTls(ServerUnderTest& plain) {
  const TempDir folder;
  Certify(folder, "server");
  ServerUnderTest secure({"--tls-cert", folder / "server.pem", "--tls-key", folder / "server.key"});
  const v1::ChooseArmRequest request = secure.Train("e", 10, "thompson");
  const auto speeds =
      Alternate(3, {[&] { return plain.Batches(request); }, [&] { return secure.Batches(request); },
                    [&] { return plain.Unary(request, 25'000, Shape(50, 1)); },
                    [&] { return secure.Unary(request, 25'000, Shape(50, 1)); }});
  Print("TLS on, in batches", speeds[1], "off", speeds[0]);
  Print("TLS on, in single calls", speeds[3], "off", speeds[2]);
}

// The runs write some gigabytes, so the log's files are rotated and deleted too.
void MeasureLog(ServerUnderTest& plain) {
  const TempDir folder;
  ServerUnderTest logged({"--decision-log", folder / "log"});
  const v1::ChooseArmRequest request = logged.Train("e", 10, "thompson");
  const auto speeds = Alternate(
      11, {[&] { return plain.Batches(request); }, [&] { return logged.Batches(request); }});
  Print("the decision log on, in batches", speeds[1], "off", speeds[0]);
  Print("its lines that were dropped",
        absl::StrFormat("%.0f of %.0f",
                        logged.Metric(R"(banditd_decision_log_dropped_total{kind="decisions"})"),
                        logged.Metric("banditd_decisions_total")));
}

}  // namespace

void Settings() {
  Heading("Thompson sampling on 10 arms, with what else a server can have");
  ServerUnderTest plain;
  plain.Train("e", 10, "thompson");
  MeasureTls(plain);
  MeasureLog(plain);
}

}  // namespace banditd::bench
