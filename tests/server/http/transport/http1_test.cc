#include "absl/strings/str_cat.h"
#include "tests/server/http/test_ports.h"

namespace banditd {
namespace {

std::string ChooseHead(const std::string& headers) {
  return absl::StrCat("POST ", kChoosePath,
                      " HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n", headers,
                      "\r\n");
}

TEST(Http1, PipelinedRequestsAreAnsweredInOrderHoweverTheyAreSplit) {
  const TestPorts ports;
  const std::string requests =
      PostRequest("/bandit.v1.Experiments/GetExperiment", R"({"name": "e"})") + "\r\n" +
      GetRequest("/healthz") + ChooseHead("Transfer-Encoding: chunked\r\n") +
      "5;x=y\r\n{\"exp\r\ne\r\neriment\": \"e\"}\r\n0\r\nHost: ignored\r\n\r\n" +
      GetRequest("http://localhost/healthz");
  for (const size_t piece : {size_t{1}, size_t{7}, size_t{100}, requests.size()}) {
    RawConnection caller(ports.http_port());
    for (size_t start = 0; start < requests.size(); start += piece)
      caller.Send(requests.substr(start, piece));
    for (const char* words : {"etag", "SERVING", "decisionId", "SERVING"})
      EXPECT_THAT(caller.ReadResponse().body, HasSubstr(words)) << piece;
  }
}

TEST(Http1, ABodyIsInvitedOnlyIfItIsWanted) {
  const TestPorts ports;
  RawConnection caller(ports.http_port());
  EXPECT_EQ(caller.Ask(ChooseHead("Expect: 100-continue\r\nContent-Length: 19\r\n")).status, 100);
  EXPECT_EQ(caller.Ask(kChooseJson).status, 200);
  const RawResponse refused =
      caller.Ask(ChooseHead("Expect: 100-continue\r\nContent-Length: 5000000\r\n"));
  EXPECT_EQ(refused.status, 429);
  EXPECT_THAT(refused.body, HasSubstr("over the limit"));
}

TEST(Http1, HeadHasNoBodyAndVersion10Closes) {
  const TestPorts ports;
  RawConnection caller(ports.http_port());
  EXPECT_EQ(
      caller.Ask("HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n").fields["content-length"],
      "8");
  EXPECT_EQ(caller.Ask("GET /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n").fields["connection"],
            "close");
  EXPECT_EQ(caller.Read(1), "");
}

TEST(Http1, ABrokenOrAmbiguousRequestIsRefusedAndNothingAfterItIsRead) {
  const TestPorts ports;
  std::string many_headers;
  for (int i = 0; i < 5000; ++i) many_headers += "A: b\r\n";
  for (const auto& [request, status] : std::vector<std::pair<std::string, int>>{
           {"NONSENSE\r\n\r\n", 400},
           {"GET / HTTP/1.1\r\n\r\n", 400},
           {ChooseHead("Host: other\r\nContent-Length: 1\r\n") + " ", 400},
           {ChooseHead("Content-Length: 1\r\nContent-Length: 2\r\n"), 400},
           {ChooseHead("Content-Length: -1\r\n"), 400},
           {ChooseHead("Content-Length: 5\r\nTransfer-Encoding: chunked\r\n") + "0\r\n\r\n", 400},
           {ChooseHead("Transfer-Encoding: gzip\r\n"), 400},
           {ChooseHead("Transfer-Encoding : chunked\r\n") + "0\r\n\r\n", 400},
           {ChooseHead("Transfer-Encoding: chunked\r\n") + "zz\r\n", 400},
           {ChooseHead("Transfer-Encoding: chunked\r\n") + "500000\r\n" + std::string(5 << 20, ' '),
            429},
           {GetRequest("/", "Cookie: " + std::string(100'000, 'x') + "\r\n"), 431},
           {GetRequest("/", many_headers), 431},
       }) {
    RawConnection caller(ports.http_port());
    SCOPED_TRACE(request.substr(0, 200));
    EXPECT_EQ(caller.Ask(request + GetRequest("/healthz")).status, status);
    EXPECT_EQ(caller.ReadResponse().status, 0);
  }
}

}  // namespace
}  // namespace banditd
