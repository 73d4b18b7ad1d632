#include <deque>
#include <thread>

#include "absl/strings/str_format.h"
#include "client/sim/percentile.h"
#include "server/net/descriptors.h"
#include "tests/bench/speed/sections.h"
#include "tests/bench/speed/server_under_test.h"
#include "tests/support/raw_http.h"

namespace banditd::bench {
namespace {

constexpr const char* kFloodedPath = "/bandit.v1.Allocator/ChooseArm";
constexpr int kSlowClients = 10'000;

using Flood = std::function<void(int port, const std::stop_token& stop)>;

// Runs the flood for three seconds against a new server, beside a caller that connects anew for
// each call, and then stops the server.
void MeasureFlood(const std::string& name, const Flood& flood) {
  ServerUnderTest subject;
  subject.client().Create("{name: e, arms: [A, B]}");
  const int port = subject.server().LoggedPort("metrics on ");
  const std::jthread flooder([&](const std::stop_token& stop) { flood(port, stop); });
  std::vector<double> seconds;
  double bytes = 0;
  for (const auto start = Steady::now(); SecondsSince(start) < 3;) {
    seconds.push_back(Seconds([&] {
      Require(RawConnection(port).Ask(PostRequest(kFloodedPath, R"({"experiment": "e"})")).status ==
                  200,
              "the bystander is served");
    }));
    bytes = std::max(bytes, ResidentBytes(subject.pid()));
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  const double stop_seconds =
      Seconds([&] { Require(subject.server().Stop() == 0, "it stops cleanly"); });
  Print(name, absl::StrFormat("p99 %.1f ms, %.0f MB, stopped in %.1f s",
                              1e3 * Percentile(seconds, 0.99), bytes / 1e6, stop_seconds));
}

void AwaitStop(const std::stop_token& stop) {
  while (!stop.stop_requested()) std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

// It sends the frames of one stream after another and reads nothing, and reconnects if it is cut
// off.
Flood FramesFlood(std::string (*frames)(uint32_t stream)) {
  return [frames](int port, const std::stop_token& stop) {
    try {
      while (!stop.stop_requested()) {
        const RawHttp2 connection(port);
        std::string bytes;
        for (uint32_t stream = 1; !stop.stop_requested() && connection.Send(bytes);) {
          for (bytes.clear(); bytes.size() < 60'000; stream += 2) bytes += frames(stream);
        }
      }
    } catch (const std::runtime_error&) {
      AwaitStop(stop);  // The server no longer takes connections.
    }
  };
}

}  // namespace

void Floods() {
  Heading("A bystander's calls on --http, the server's memory, and its stop");
  RaiseDescriptorLimit();
  MeasureFlood("no flood", [](int /*port*/, const std::stop_token& stop) { AwaitStop(stop); });
  MeasureFlood("10,000 clients that never finish a request",
               [](int port, const std::stop_token& stop) {
                 std::deque<RawConnection> slow;
                 while (slow.size() < kSlowClients) slow.emplace_back(port).Send("GET /metr");
                 AwaitStop(stop);
               });
  MeasureFlood(
      "calls that are reset at once", FramesFlood([](uint32_t stream) {
        return GrpcFrames(stream, GrpcHeaders(kFloodedPath), "\n\1e") +
               Http2Frame{NGHTTP2_RST_STREAM, 0, stream, BigEndian(NGHTTP2_CANCEL)}.Encode();
      }));
  MeasureFlood("calls that are never read", FramesFlood([](uint32_t stream) {
                 return GrpcFrames(stream, GrpcHeaders(kFloodedPath), "\n\1e");
               }));
  MeasureFlood("pings", FramesFlood([](uint32_t /*stream*/) {
                 return Http2Frame{NGHTTP2_PING, 0, 0, "12345678"}.Encode();
               }));
  MeasureFlood("CONTINUATION frames", FramesFlood([](uint32_t stream) {
                 return Http2Frame{
                     stream == 1 ? uint8_t{NGHTTP2_HEADERS} : uint8_t{NGHTTP2_CONTINUATION}, 0, 1}
                     .Encode();
               }));
}

}  // namespace banditd::bench
