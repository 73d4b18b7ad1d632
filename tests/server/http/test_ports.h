#pragma once

#include <memory>

#include "server/http/api_site.h"
#include "server/http/track_site.h"
#include "server/http/transport/http_server.h"
#include "tests/support/raw_http.h"
#include "tests/support/test_engine.h"

namespace banditd {

inline constexpr const char* kChoosePath = "/bandit.v1.Allocator/ChooseArm";
inline constexpr const char* kRewardPath = "/bandit.v1.Allocator/RecordReward";
inline constexpr const char* kChooseJson = R"({"experiment": "e"})";
inline constexpr const char* kChooseMessage = "\n\1e";

// Both HTTP ports over a real engine, with no gRPC, so that the thread sanitizer can run them. It
// has the experiment "e", whose one arm is "A".
class TestPorts {
 public:
  struct Options {
    HttpLimits limits = ApiSite::Limits();
    ApiSite::Options site{.checks_host = true};
    std::unique_ptr<DecisionLog> log;
    // For the tracking port.
    const TlsIdentity* tls = nullptr;
  };

  TestPorts() : TestPorts(Options{ApiSite::Limits(), {.checks_host = true}, nullptr}) {}
  explicit TestPorts(Options options)
      : engine(store, TestEngine::kStart, TestEngine::kFastTicks, std::move(options.log)),
        api(engine.engine, access),
        api_site(engine.engine, api, counters, options.site),
        track_site(engine.engine.tracker(), /*logs_sources=*/true) {
    engine.Create("{name: e, arms: [{name: A, url: 'https://shop.example/a?d={decision_id}'}]}");
    api_site.SetServing(true);
    const Address any = Must(Address::Resolve("127.0.0.1:0"));
    http = Must(HttpServer::Start(any, {api_site, counters.http, options.limits, true}));
    options.limits.max_body_bytes = 0;
    track = Must(
        HttpServer::Start(any, {track_site, counters.track, options.limits, false, options.tls}));
  }

  int http_port() const { return http->address().port; }
  int track_port() const { return track->address().port; }

  RawResponse Ask(const std::string& request) const {
    return RawConnection(http_port()).Ask(request);
  }
  RawResponse Track(const std::string& target, const std::string& headers = "") const {
    return RawConnection(track_port()).Ask(GetRequest(target, headers));
  }

  // Whether a new caller gets a decision on each version of HTTP.
  bool ServesOthers() const {
    RawHttp2 caller(http_port());
    caller.Send(GrpcFrames(1, GrpcHeaders(kChoosePath), kChooseMessage));
    return caller.AwaitResponse(1).fields["grpc-status"] == "0" &&
           Ask(PostRequest(kChoosePath, kChooseJson)).status == 200;
  }

  void AwaitTrackedCommits() {
    const Tracker& tracker = engine.engine.tracker();
    ASSERT_TRUE(
        Eventually([&] { return tracker.waiting_clicks() + tracker.waiting_impressions() == 0; }));
  }

  const TestStore store{Database::kSqlite};
  TestEngine engine;
  const Access access{""};
  Api api;
  HttpCounters counters;
  ApiSite api_site;
  TrackSite track_site;
  std::unique_ptr<HttpServer> http;
  std::unique_ptr<HttpServer> track;
};

// Holds SQLite's write lock, so that commits wait, and fail after a few seconds.
class StalledStore {
 public:
  explicit StalledStore(const TestStore& store)
      : connection_(Must(OpenSqlite(store.place(), {.own = false}))) {
    EXPECT_TRUE(Eventually([&] { return connection_->Begin(Store::Access::kWrite).ok(); }));
  }

 private:
  const std::unique_ptr<Connection> connection_;
};

}  // namespace banditd
