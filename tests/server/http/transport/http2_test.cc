#include "tests/server/http/test_ports.h"

namespace banditd {
namespace {

using namespace std::string_literals;

constexpr uint8_t kWholeRequest = NGHTTP2_FLAG_END_HEADERS | NGHTTP2_FLAG_END_STREAM;

std::string Frame(uint8_t type, uint8_t flags, uint32_t stream, const std::string& payload = "") {
  return Http2Frame{type, flags, stream, payload}.Encode();
}

// The headers of a good call, with one more.
std::string HeadersWith(const std::string& name, const std::string& value) {
  HeaderList headers = GrpcHeaders(kChoosePath);
  headers.emplace_back(name, value);
  return Frame(NGHTTP2_HEADERS, kWholeRequest, 1, EncodeHeaders(headers));
}

TEST(Http2, EachBreachOfRfc9113GetsItsErrorCode) {
  const TestPorts ports;
  const std::string block = EncodeHeaders(GrpcHeaders(kChoosePath));
  const std::string open = Frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, 1, block);
  const std::string promise =
      Frame(NGHTTP2_PUSH_PROMISE, NGHTTP2_FLAG_END_HEADERS, 1, BigEndian(2) + block);
  const std::string unfinished = Frame(NGHTTP2_HEADERS, 0, 1, block);
  for (const auto& [section, bytes, code] : std::vector<std::tuple<std::string, std::string, int>>{
           {"4.2 too large", open + Frame(NGHTTP2_DATA, 0, 1, std::string(16385, 'x')),
            NGHTTP2_FRAME_SIZE_ERROR},
           {"4.3 bad index", Frame(NGHTTP2_HEADERS, kWholeRequest, 1, "\x80"),
            NGHTTP2_COMPRESSION_ERROR},
           {"4.3 interleaved", unfinished + Frame(NGHTTP2_PING, 0, 0, "12345678"),
            NGHTTP2_PROTOCOL_ERROR},
           {"5.1 idle DATA", Frame(NGHTTP2_DATA, 0, 1, "x"), NGHTTP2_PROTOCOL_ERROR},
           {"5.1 idle reset", Frame(NGHTTP2_RST_STREAM, 0, 1, BigEndian(0)),
            NGHTTP2_PROTOCOL_ERROR},
           {"5.1.1 even id", Frame(NGHTTP2_HEADERS, kWholeRequest, 2, block),
            NGHTTP2_PROTOCOL_ERROR},
           {"6.1 stream 0", Frame(NGHTTP2_DATA, 0, 0, "x"), NGHTTP2_PROTOCOL_ERROR},
           {"6.1 padding", open + Frame(NGHTTP2_DATA, NGHTTP2_FLAG_PADDED, 1, "\x09x"),
            NGHTTP2_PROTOCOL_ERROR},
           {"6.4 size", open + Frame(NGHTTP2_RST_STREAM, 0, 1, "abc"), NGHTTP2_FRAME_SIZE_ERROR},
           {"6.5 size", Frame(NGHTTP2_SETTINGS, 0, 0, "abc"), NGHTTP2_FRAME_SIZE_ERROR},
           {"6.5.2 push", Frame(NGHTTP2_SETTINGS, 0, 0, "\0\2"s + BigEndian(2)),
            NGHTTP2_PROTOCOL_ERROR},
           {"6.7 size", Frame(NGHTTP2_PING, 0, 0, "123"), NGHTTP2_FRAME_SIZE_ERROR},
           {"6.9 zero", Frame(NGHTTP2_WINDOW_UPDATE, 0, 0, BigEndian(0)), NGHTTP2_PROTOCOL_ERROR},
           {"6.9.1 overflow", Frame(NGHTTP2_WINDOW_UPDATE, 0, 0, BigEndian(0x7FFFFFFF)),
            NGHTTP2_FLOW_CONTROL_ERROR},
           {"6.10 stray", Frame(NGHTTP2_CONTINUATION, 0, 1), NGHTTP2_PROTOCOL_ERROR},
           {"8.1.1 length", HeadersWith("content-length", "5"), NGHTTP2_PROTOCOL_ERROR},
           {"8.2.1 upper case", HeadersWith("Name", "x"), NGHTTP2_PROTOCOL_ERROR},
           {"8.2.2 connection", HeadersWith("connection", "close"), NGHTTP2_PROTOCOL_ERROR},
           {"8.3 late pseudo-header", HeadersWith(":path", "/"), NGHTTP2_PROTOCOL_ERROR},
           {"8.4 push", open + promise, NGHTTP2_PROTOCOL_ERROR},
       }) {
    RawHttp2 caller(ports.http_port());
    caller.Send(bytes);
    EXPECT_EQ(caller.AwaitErrorCode(), code) << section;
  }
  EXPECT_TRUE(ports.ServesOthers());
}

TEST(Http2, AnswersPingsAndKeepsToTheClientsWindow) {
  const TestPorts ports;
  RawHttp2 caller(ports.http_port());
  caller.Send(Frame(0xEE, 0, 0, "unknown") + Frame(NGHTTP2_PING, 0, 0, "12345678"));
  EXPECT_EQ(caller.AwaitFrame(NGHTTP2_PING)->payload, "12345678");
  caller.Send(Frame(NGHTTP2_SETTINGS, 0, 0, "\0\4"s + BigEndian(3)) +
              GrpcFrames(1, GrpcHeaders(kChoosePath), kChooseMessage));
  EXPECT_EQ(caller.AwaitFrame(NGHTTP2_DATA)->payload.size(), 3);
  caller.Send(Frame(NGHTTP2_WINDOW_UPDATE, 0, 1, BigEndian(1000)));
  EXPECT_EQ(caller.AwaitResponse(1).fields["grpc-status"], "0");
}

TEST(Http2, AStopAnswersACallThatCrossedItsNotice) {
  TestPorts ports;
  RawHttp2 caller(ports.http_port());
  caller.AwaitFrame(NGHTTP2_SETTINGS);
  ports.http->BeginStop();
  EXPECT_EQ(caller.AwaitFrame(NGHTTP2_GOAWAY)->payload.substr(0, 4), BigEndian(0x7FFFFFFF));
  caller.Send(GrpcFrames(1, GrpcHeaders(kChoosePath), kChooseMessage));
  EXPECT_EQ(caller.AwaitResponse(1).fields["grpc-status"], "0");
  EXPECT_EQ(caller.AwaitFrame(NGHTTP2_GOAWAY)->payload, BigEndian(1) + BigEndian(NGHTTP2_NO_ERROR));
  caller.AwaitClose();
}

TEST(Http2, AClientThatCancelsEveryCallKeepsItsConnection) {
  const TestPorts ports;
  RawHttp2 caller(ports.http_port());
  std::string frames;
  uint32_t stream = 1;
  for (; stream < 20'000; stream += 2) {
    frames += GrpcFrames(stream, GrpcHeaders(kChoosePath), kChooseMessage) +
              Frame(NGHTTP2_RST_STREAM, 0, stream, BigEndian(NGHTTP2_CANCEL));
  }
  caller.Send(frames + Frame(NGHTTP2_WINDOW_UPDATE, 0, 0, BigEndian(1 << 20)) +
              GrpcFrames(stream, GrpcHeaders(kChoosePath), kChooseMessage));
  EXPECT_EQ(caller.AwaitResponse(stream).fields["grpc-status"], "0");
}

TEST(Http2, AFloodOfContinuationFramesEndsItsConnection) {
  const TestPorts ports;
  RawHttp2 flooder(ports.http_port());
  flooder.Send(Frame(NGHTTP2_HEADERS, 0, 1, EncodeHeaders(GrpcHeaders(kChoosePath))));
  flooder.SendUntilBlocked(Frame(NGHTTP2_CONTINUATION, 0, 1), 1000);
  EXPECT_FALSE(flooder.Send(Frame(NGHTTP2_CONTINUATION, NGHTTP2_FLAG_END_HEADERS, 1) +
                            Frame(NGHTTP2_PING, 0, 0, "12345678")) &&
               flooder.AwaitFrame(NGHTTP2_PING));
  EXPECT_TRUE(ports.ServesOthers());
}

TEST(Http2, AFloodOfPingsThatIsNeverReadIsHeldBackOrEnded) {
  const TestPorts ports;
  std::string pings;
  for (int i = 0; i < 500; ++i) pings += Frame(NGHTTP2_PING, 0, 0, "12345678");
  const RawHttp2 flooder(ports.http_port());
  EXPECT_TRUE(Eventually([&] { return flooder.SendUntilBlocked(pings, 1000) == 0; }));
  EXPECT_TRUE(ports.ServesOthers());
}

TEST(Http2, AnswersThatAreNeverTakenStopAtTheConnectionsShareOfMemory) {
  TestPorts ports;
  ports.engine.Create("{name: big, arms: [{name: A, payload: " + std::string(60'000, 'x') + "}]}");
  RawHttp2 hoarder(ports.http_port());
  std::string frames = Frame(NGHTTP2_SETTINGS, 0, 0, "\0\4"s + BigEndian(0));
  for (uint32_t stream = 1; stream < 8000; stream += 2)
    frames += GrpcFrames(stream, GrpcHeaders(kChoosePath), "\n\3big");
  hoarder.Send(frames);
  EXPECT_EQ(hoarder.AwaitErrorCode(), NGHTTP2_ENHANCE_YOUR_CALM);
  // A third of 512 MiB holds about 2,900 of them.
  EXPECT_LT(ports.engine.Report("big").decisions(), 3000);
  EXPECT_TRUE(ports.ServesOthers());
}

TEST(Http2, CallersThatAreNotAdmittedTakeNoneOfTheApisMemory) {
  TestPorts ports;
  HeaderList headers = GrpcHeaders("/grpc.health.v1.Health/Check");
  headers.emplace_back("padding", std::string(15'000, 'x'));
  const std::string block = EncodeHeaders(headers);
  RawHttp2 stranger(ports.http_port());
  for (uint32_t stream = 1; stream < 4000; stream += 2)
    stranger.Send(Frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, stream, block));
  // Its 30 MB are over a third of the 64 MiB for such callers, and far from a third of the API's.
  EXPECT_EQ(stranger.AwaitErrorCode(), NGHTTP2_ENHANCE_YOUR_CALM);
  EXPECT_TRUE(ports.ServesOthers());
}

}  // namespace
}  // namespace banditd
