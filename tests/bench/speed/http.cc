#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/engine/definition/limits.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"
#include "tests/bench/speed/valkey.h"
#include "tests/support/loopback.h"

namespace banditd::bench {
namespace {

constexpr int kRounds = 5;
// More than wrk can use in its one second.
constexpr int kFreshIds = 100 * kMaxBatchItems;

// Runs wrk for a second on 50 connections, with requests.lua and its arguments.
Speed Wrk(pid_t server, const std::string& address, const Words& arguments) {
  std::string out;
  Speed speed = Time(server, [&] {
    out = MustRun(Words{"wrk", "-t1", "-c50", "-d1", "-s", std::string(SCRIPTS) + "/requests.lua",
                        "http://" + address, "--"} +
                  arguments);
    return NumberIn(out, R"((\d+) requests in)");
  });
  Require(out.find("Non-2xx") == std::string::npos && out.find("errors") == std::string::npos,
          "every request succeeds: " + out);
  speed.per_second = NumberIn(out, R"(Requests/sec:\s+([\d.]+))");
  return speed;
}

// The peer: one nginx process that logs nothing and answers every request with empty_gif.
class Nginx {
 public:
  Nginx() {
    Require(Eventually([&] {
              return RunCommand({"curl", "--silent", "--noproxy", "*", address_}).code == 0;
            }),
            "nginx starts: " + process_.err());
  }

  Speed Get(const Words& arguments) const { return Wrk(process_.pid(), address_, arguments); }

 private:
  const TempDir folder_;
  const std::string address_ = absl::StrCat("127.0.0.1:", FreePort());
  const Process process_{
      OnServerCore() +
      Words{"nginx", "-p", folder_ / "", "-e", "stderr", "-c",
            folder_.Write("nginx.conf",
                          absl::StrFormat("daemon off; master_process off; pid nginx.pid; events {}"
                                          "http { access_log off; keepalive_requests 1000000000;"
                                          "server { listen %s; location / { empty_gif; } } }",
                                          address_))}};
};

// Returns a file of paths, each with an id that has not been used.
std::string FreshPaths(const ServerUnderTest& subject, const TempDir& folder, const char* prefix,
                       const char* suffix) {
  v1::BatchChooseArmRequest batch;
  while (batch.requests_size() < kMaxBatchItems) batch.add_requests()->set_experiment("tracked");
  std::string paths;
  for (int made = 0; made < kFreshIds; made += kMaxBatchItems) {
    const auto chosen = Must(subject.client().Call(&v1::Allocator::Stub::BatchChooseArm, batch));
    for (const v1::ChooseArmResponse& decision : chosen.responses())
      absl::StrAppend(&paths, prefix, decision.decision_id(), suffix, "\n");
  }
  return folder.Write("paths", paths);
}

void CompareGrpc(ServerUnderTest& subject, const v1::ChooseArmRequest& request) {
  Valkey valkey("everysec");
  for (const auto& [connections, depth] : {std::pair(8, 32), std::pair(50, 1)}) {
    const int calls = depth == 1 ? 50'000 : 100'000;
    const auto speeds = Alternate(
        kRounds,
        {[&] { return valkey.Choose(51'200, connections, depth); },
         [&] { return subject.UnaryOverHttp(request, calls, Shape(connections, depth)); }});
    const std::string shape = absl::StrFormat(", %d connections x %d", connections, depth);
    Print("the Valkey script" + shape, speeds[0]);
    Print("gRPC ChooseArm" + shape, speeds[1], "Valkey", speeds[0]);
  }
}

}  // namespace

void Http() {
  Heading("Single calls on --http and --track, beside Valkey and nginx");
  ServerUnderTest subject({"--track", "127.0.0.1:0"});
  CompareGrpc(subject, subject.Train("e", 10, "thompson"));

  const TempDir folder;
  const Nginx nginx;
  const Words call{folder.Write("call", "/bandit.v1.Allocator/ChooseArm\n"),
                   R"({"experiment": "e"})"};
  const std::string http = subject.server().LoggedAddress("metrics on ");
  auto speeds = Alternate(kRounds, {[&] { return nginx.Get({call[0]}); },
                                    [&] { return Wrk(subject.pid(), http, call); }});
  Print("nginx's empty_gif, 50 connections", speeds[0]);
  Print("JSON ChooseArm over HTTP/1.1", speeds[1], "nginx", speeds[0]);

  subject.client().Create(
      "{name: tracked, reward: {confirm_impressions: true}, arms: ["
      "{name: A, url: 'https://shop.example/a?d={decision_id}'},"
      "{name: B, url: 'https://shop.example/b?d={decision_id}'}]}");
  const std::string track = subject.server().LoggedAddress("tracking on ");
  for (const auto& [name, prefix, suffix, metric] :
       {std::tuple("the pixel", "/i/", ".gif", "banditd_impressions_total"),
        std::tuple("the redirect", "/c/", "", "banditd_rewards_total")}) {
    std::string paths;
    speeds = Alternate(kRounds, {[&] {
                                   paths = FreshPaths(subject, folder, prefix, suffix);
                                   return Wrk(subject.pid(), track, {paths});
                                 },
                                 [&] { return nginx.Get({folder / "paths"}); }});
    Require(
        subject.Metric(absl::StrCat(metric, R"({outcome="DUPLICATE"})")) == 0 &&
            subject.Metric(absl::StrCat(metric, R"({outcome="APPLIED"})")) > speeds[0].per_second,
        "every id is fresh, and is counted");
    Print("nginx's empty_gif, on the same paths", speeds[1]);
    Print(absl::StrCat(name, ", each with a fresh id"), speeds[0], "nginx", speeds[1]);
  }
}

}  // namespace banditd::bench
