
#include <deque>

#include "server/base/cores.h"
#include "server/net/descriptors.h"
#include "tests/server/http/test_ports.h"
#include "tests/support/certificate.h"

namespace banditd {
namespace {

constexpr std::chrono::milliseconds kSoon(50);

TestPorts::Options WithShort(HttpLimits::Duration HttpLimits::* limit) {
  TestPorts::Options options;
  options.limits.*limit = kSoon;
  return options;
}

TEST(Timeouts, EndASilentClientAndAnUnfinishedHead) {
  const TestPorts ports(WithShort(&HttpLimits::head_timeout));
  RawConnection silent(ports.track_port());
  EXPECT_EQ(silent.Read(1), "");

  // Bytes that keep coming do not put the limit off.
  RawConnection trickling(ports.track_port());
  trickling.Send("GET /c/");
  EXPECT_TRUE(Eventually([&] { return !trickling.Send("x"); }));

  RawHttp2 unfinished(ports.http_port());
  unfinished.Send(
      Http2Frame{NGHTTP2_HEADERS, 0, 1, EncodeHeaders(GrpcHeaders(kChoosePath))}.Encode());
  EXPECT_EQ(unfinished.AwaitResponse(1).status, 0);
}

TEST(Timeouts, EndAnUnfinishedBody) {
  const TestPorts ports(WithShort(&HttpLimits::body_timeout));
  const std::string request = PostRequest(kChoosePath, kChooseJson);
  EXPECT_EQ(ports.Ask(request.substr(0, request.size() - 1)).status, 408);

  RawHttp2 caller(ports.http_port());
  caller.Send(Http2Frame{NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, 1,
                         EncodeHeaders(GrpcHeaders(kChoosePath))}
                  .Encode());
  EXPECT_EQ(caller.AwaitResponse(1).fields["grpc-status"], "4");
}

TEST(Timeouts, EndAClientThatNeverReads) {
  const TestPorts ports(WithShort(&HttpLimits::write_timeout));
  const RawConnection deaf(ports.http_port());
  deaf.SendUntilBlocked(GetRequest("/uPlot.iife.min.js"), 2000);
  EXPECT_TRUE(Eventually([&] { return !deaf.Send("\r\n"); }));
  EXPECT_TRUE(ports.ServesOthers());
}

TEST(Timeouts, CloseAnIdleConnectionOrPingIt) {
  TestPorts::Options options = WithShort(&HttpLimits::idle_timeout);
  options.limits.head_timeout = std::chrono::seconds(3);
  const TestPorts ports(std::move(options));
  RawConnection idle(ports.http_port());
  EXPECT_EQ(idle.Ask(GetRequest("/healthz")).status, 200);
  EXPECT_EQ(idle.Read(1), "");

  RawHttp2 channel(ports.http_port());
  channel.Send(
      Http2Frame{NGHTTP2_PING, NGHTTP2_FLAG_ACK, 0, channel.AwaitFrame(NGHTTP2_PING)->payload}
          .Encode());
  EXPECT_TRUE(channel.AwaitFrame(NGHTTP2_PING));
  EXPECT_FALSE(channel.AwaitFrame(NGHTTP2_PING));
}

TEST(MaxAge, EndsAConnectionGracefully) {
  const TestPorts ports(WithShort(&HttpLimits::max_age));
  RawHttp2 channel(ports.http_port());
  EXPECT_EQ(channel.AwaitErrorCode(), NGHTTP2_NO_ERROR);
}

TEST(ManyClients, TheIdlestMakeRoomForNewOnes) {
  TestPorts::Options options;
  options.limits.max_connections = size_t{8} * CoreCount();
  const auto limit = static_cast<int64_t>(options.limits.max_connections);
  const TestPorts ports(std::move(options));
  RawConnection busy(ports.http_port());
  std::deque<RawConnection> idle;
  for (int i = 0; i < 5 * limit; ++i) {
    EXPECT_EQ(idle.emplace_back(ports.http_port()).Ask(GetRequest("/healthz")).status, 200);
    EXPECT_EQ(busy.Ask(GetRequest("/healthz")).status, 200);
  }
  EXPECT_LE(ports.counters.http.connections, limit);
  EXPECT_EQ(idle.front().Read(1), "");
}

TEST(ManyClients, ThousandsOfSlowOnesHoldUpNeitherOthersNorTheStop) {
  RaiseDescriptorLimit();
  TestPorts::Options options;
  options.limits.head_timeout = std::chrono::hours(1);
  TestPorts ports(std::move(options));
  std::deque<RawConnection> slow;
  while (slow.size() < std::min<size_t>(10'000, DescriptorLimit() / 4))
    slow.emplace_back(ports.http_port()).Send(slow.size() % 2 == 0 ? "GET /metr" : "");
  EXPECT_TRUE(ports.ServesOthers());
  EXPECT_EQ(ports.Ask(GetRequest("/metrics")).status, 200);
  ports.http = nullptr;
  EXPECT_EQ(ports.counters.http.connections, 0);
}

TEST(MaxAge, TellsAnHttp1ClientBeforeItCloses) {
  const TestPorts ports(WithShort(&HttpLimits::max_age));
  RawConnection caller(ports.http_port());
  EXPECT_TRUE(Eventually([&] {
    RawResponse response = caller.Ask(PostRequest(kChoosePath, kChooseJson));
    EXPECT_EQ(response.status, 200);
    return response.status != 200 || response.fields["connection"] == "close";
  }));
}

TEST(ManyClients, StalledHandshakesMakeRoomForNewOnes) {
  const TempDir folder;
  Certify(folder, "server");
  TlsIdentity tls({folder / "server.pem", folder / "server.key"});
  Must(tls.Reload());
  TestPorts::Options options{.tls = &tls};
  options.limits.max_handshakes = 1;
  const TestPorts ports(std::move(options));
  const int64_t loops = CoreCount();
  std::deque<RawConnection> stalled;
  while (std::ssize(stalled) < 3 * loops) stalled.emplace_back(ports.track_port()).Send("\x16\3\1");
  EXPECT_TRUE(Eventually([&] { return ports.counters.track.evicted == 2 * loops; }));
  EXPECT_THAT(MustRun({"curl", "--silent", "--noproxy", "*", "--cacert", folder / "server.pem",
                       "https://" + ports.track->address().ToString()}),
              HasSubstr("serves only"));
}

}  // namespace
}  // namespace banditd
