#pragma once

#include <memory>
#include <vector>

#include "server/calls/api.h"
#include "server/http/api_site.h"
#include "server/http/track_site.h"
#include "server/http/transport/http_server.h"
#include "server/rpc/grpc_server.h"
#include "server/serve.h"

namespace banditd {

// Refuses an address for the API that would let other machines in unchecked.
absl::StatusOr<Address> ResolveSafely(const std::string& text, const ServeOptions& options);

// All of a server's ports. They start NOT_SERVING.
class Listeners {
 public:
  // They must outlive the listeners.
  struct Parts {
    Engine& engine;
    const Access& access;
    const TlsIdentity& tls;
    const TlsIdentity& track_tls;
  };

  explicit Listeners(const Parts& parts);
  // Lets the calls in progress finish, for a few seconds at most.
  ~Listeners();

  absl::Status Start(const ServeOptions& options);

  GrpcServer& grpc() { return *grpc_.front(); }
  void SetServing(bool serving);

 private:
  absl::Status StartHttp(const ServeOptions& options);
  absl::Status StartTrack(const ServeOptions& options);

  const Parts parts_;
  Api api_;
  HttpCounters counters_;
  std::unique_ptr<ApiSite> api_site_;
  std::unique_ptr<TrackSite> track_site_;
  std::vector<std::unique_ptr<HttpServer>> http_;
  std::vector<std::unique_ptr<GrpcServer>> grpc_;
  bool serving_ = false;
};

}  // namespace banditd
