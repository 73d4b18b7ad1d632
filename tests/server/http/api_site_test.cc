#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/server/http/test_ports.h"

namespace banditd {
namespace {

std::string RewardJson(const std::string& id) {
  return absl::StrCat(R"({"decisionId": ")", id, "\"}");
}

TEST(Connect, ChoosesAndCountsARewardOnce) {
  TestPorts ports;
  RawConnection caller(ports.http_port());
  RawResponse chosen = caller.Ask(PostRequest(kChoosePath, kChooseJson));
  EXPECT_EQ(chosen.fields["content-type"], "application/json");
  const std::string id = Yaml<v1::ChooseArmResponse>(chosen.body).decision_id();
  EXPECT_THAT(caller.Ask(PostRequest(kRewardPath, RewardJson(id))).body, HasSubstr("APPLIED"));
  EXPECT_THAT(caller.Ask(PostRequest(kRewardPath, RewardJson(id))).body, HasSubstr("DUPLICATE"));
  EXPECT_EQ(ports.engine.Report().arms(0).rewards(), 1);
}

TEST(Connect, ErrorsHaveItsCodesAndNameTheCause) {
  const TestPorts ports;
  for (const auto& [path, json, headers, status, words] :
       std::vector<std::tuple<std::string, std::string, std::string, int, std::string>>{
           {kChoosePath, R"({"experiment": "x"})", "", 404, R"("code":"not_found")"},
           {kChoosePath, R"({"experimnet": "e"})", "", 400, "experimnet"},
           {kChoosePath, "{", "", 400, R"("code":"invalid_argument")"},
           {kChoosePath, "{\"experiment\": \"\xFF\"}", "", 400, "invalid_argument"},
           {kChoosePath, "", "", 400, "is empty"},
           {kChoosePath, kChooseJson, "Connect-Timeout-Ms: soon\r\n", 400, "Connect-Timeout-Ms"},
           {kChoosePath, kChooseJson, "Connect-Protocol-Version: 2\r\n", 400, "must be 1"},
           {kChoosePath, kChooseJson, "Content-Encoding: gzip\r\n", 501, "compressed"},
           {"/bandit.v1.Allocator/Nothing", "{}", "", 501, R"("code":"unimplemented")"},
           {"/bandit.v1.Experiments/CreateExperiment",
            R"({"experiment": {"name": "e", "arms": [{"name": "A"}]}})", "", 409, "already_exists"},
       }) {
    const RawResponse response = ports.Ask(PostRequest(path, json, headers));
    EXPECT_EQ(response.status, status) << json;
    EXPECT_THAT(response.body, HasSubstr(words));
  }
}

TEST(Connect, TakesJsonAsPeopleSendIt) {
  const TestPorts ports;
  const std::string request =
      PostRequest(kChoosePath, "\xEF\xBB\xBF{\r\n\"experiment\": \"e\"}\r\n");
  EXPECT_EQ(ports
                .Ask(absl::StrReplaceAll(request,
                                         {{"application/json", "Application/JSON; charset=utf-8"}}))
                .status,
            200);
}

TEST(Connect, ALargeBatchIsDecodedElsewhereAndAnsweredWhole) {
  const TestPorts ports;
  std::string json = absl::StrCat(R"({"requests": [)", kChooseJson);
  for (int i = 1; i < 4096; ++i) absl::StrAppend(&json, ",", kChooseJson);
  const RawResponse response =
      ports.Ask(PostRequest("/bandit.v1.Allocator/BatchChooseArm", json + "]}"));
  EXPECT_EQ(Yaml<v1::BatchChooseArmResponse>(response.body).responses_size(), 4096);
}

TEST(CrossSite, AnotherSitesPageCanNeitherReadNorChange) {
  TestPorts ports;
  const std::string pause =
      PostRequest("/bandit.v1.Experiments/PauseExperiment", R"({"name": "e"})");
  const auto status_with = [&](const std::string& from, const std::string& to) {
    return ports.Ask(absl::StrReplaceAll(pause, {{from, to}})).status;
  };
  for (const std::string host :
       {"evil.example", "127.0.0.1.evil.example:80", "localhost.evil.example"})
    EXPECT_EQ(status_with("localhost", host), 403) << host;
  for (const std::string origin : {"https://evil.example", "null", "http://localhost:3000"})
    EXPECT_EQ(status_with("Host:", "Origin: " + origin + "\r\nHost:"), 403) << origin;
  for (const char* type : {"text/plain", "application/x-www-form-urlencoded",
                           "text/plain; application/json", "application/grpc"})
    EXPECT_EQ(status_with("application/json", type), 415) << type;
  EXPECT_EQ(status_with("POST", "GET"), 405);
  EXPECT_EQ(status_with("POST", "OPTIONS"), 405);
  EXPECT_EQ(ports.Ask(GetRequest("/metrics", "Origin: https://evil.example\r\n")).status, 403);
  EXPECT_EQ(ports.engine.Report().state(), v1::Experiment::RUNNING);

  EXPECT_EQ(status_with("Host:", "Origin: http://localhost\r\nHost:"), 200);
  EXPECT_EQ(ports.engine.Report().state(), v1::Experiment::PAUSED);
}

TEST(ReadOnlyPort, ServesOnlyAViewersCalls) {
  const TestPorts ports({.site = {.is_read_only = true}});
  for (const Method& method : ports.api.methods()) {
    const RawResponse response = ports.Ask(PostRequest(method.path, "{}"));
    EXPECT_EQ(response.status == 403, method.role != Role::kViewer) << method.path;
  }
}

TEST(Health, FollowsTheServer) {
  TestPorts ports;
  const std::string check =
      PostRequest("/grpc.health.v1.Health/Check", R"({"service": "bandit.v1.Allocator"})");
  EXPECT_EQ(ports.Ask(GetRequest("/healthz")).status, 200);
  EXPECT_THAT(ports.Ask(check).body, HasSubstr("\"SERVING"));
  EXPECT_EQ(ports.Ask(PostRequest("/grpc.health.v1.Health/Check", R"({"service": "x"})")).status,
            404);
  ports.api_site.SetServing(false);
  EXPECT_EQ(ports.Ask(GetRequest("/healthz")).status, 503);
  EXPECT_THAT(ports.Ask(check).body, HasSubstr("NOT_SERVING"));
}

TEST(Deadline, EndsACallThatWaitsForTheStoreOnBothProtocols) {
  TestPorts ports;
  v1::RecordRewardRequest reward;
  reward.set_decision_id(ports.engine.Choose().decision_id());
  {
    const StalledStore stalled(ports.store);
    const RawResponse response = ports.Ask(
        PostRequest(kRewardPath, RewardJson(reward.decision_id()), "Connect-Timeout-Ms: 20\r\n"));
    EXPECT_EQ(response.status, 504);
    RawHttp2 caller(ports.http_port());
    HeaderList headers = GrpcHeaders(kRewardPath);
    headers.emplace_back("grpc-timeout", "20m");
    caller.Send(GrpcFrames(1, headers, reward.SerializeAsString()));
    EXPECT_EQ(caller.AwaitResponse(1).fields["grpc-status"], "4");
  }
  EXPECT_TRUE(Eventually([&] { return ports.engine.Record(reward).ok(); }));
  EXPECT_EQ(ports.engine.Report().arms(0).rewards(), 1);
}

TEST(GrpcOverHttp, AStreamingCallIsRefusedBeforeItsFirstMessage) {
  const TestPorts ports;
  RawHttp2 caller(ports.http_port());
  caller.Send(Http2Frame{NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, 1,
                         EncodeHeaders(GrpcHeaders("/grpc.health.v1.Health/Watch"))}
                  .Encode());
  EXPECT_EQ(caller.AwaitResponse(1).fields["grpc-status"], "12");
}

TEST(GrpcOverHttp, AnErrorsTextIsPercentEncoded) {
  const TestPorts ports;
  RawHttp2 caller(ports.http_port());
  caller.Send(GrpcFrames(1, GrpcHeaders(kChoosePath), "\n\3é%"));
  EXPECT_THAT(caller.AwaitResponse(1).fields["grpc-message"], HasSubstr("%C3%A9%25"));
}

// This gives the thread sanitizer every way in which an answer crosses threads.
TEST(BothPorts, ManyCallersAndCancellationsCountEachClickOnce) {
  constexpr int kCallers = 4;
  constexpr int kDecisions = 200;
  TestPorts ports;
  const auto decisions = ports.engine.ChooseMany(kDecisions);
  {
    std::vector<std::jthread> callers(kCallers);
    for (std::jthread& thread : callers) {
      thread = std::jthread([&] {
        RawConnection browser(ports.track_port());
        RawConnection script(ports.http_port());
        RawHttp2 selector(ports.http_port());
        uint32_t stream = 1;
        for (const v1::ChooseArmResponse& decision : decisions) {
          v1::RecordRewardRequest reward;
          reward.set_decision_id(decision.decision_id());
          selector.Send(
              GrpcFrames(stream, GrpcHeaders(kRewardPath), reward.SerializeAsString()) +
              Http2Frame{NGHTTP2_RST_STREAM, 0, stream, BigEndian(NGHTTP2_CANCEL)}.Encode() +
              GrpcFrames(stream + 2, GrpcHeaders(kRewardPath), reward.SerializeAsString()));
          EXPECT_EQ(browser.Ask(GetRequest("/c/" + decision.decision_id())).status, 302);
          EXPECT_EQ(
              script.Ask(PostRequest("/bandit.v1.Experiments/GetExperiment", R"({"name": "e"})"))
                  .status,
              200);
          EXPECT_EQ(selector.AwaitResponse(stream + 2).fields["grpc-status"], "0");
          stream += 4;
        }
        EXPECT_EQ(script.Ask(GetRequest("/metrics")).status, 200);
      });
    }
  }
  ports.AwaitTrackedCommits();
  EXPECT_EQ(ports.engine.Report().arms(0).rewards(), kDecisions);
}

}  // namespace
}  // namespace banditd
