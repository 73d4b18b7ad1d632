#include "server/listeners.h"

#include <spdlog/spdlog.h>

#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/rpc/api_service.h"

namespace banditd {
namespace {

bool HasCredentials(const ServeOptions& options) {
  return !options.tokens.empty() || !options.tls.client_ca.empty();
}

}  // namespace

absl::StatusOr<Address> ResolveSafely(const std::string& text, const ServeOptions& options) {
  ASSIGN_OR_RETURN(Address address, Address::Resolve(text));
  if (address.loopback || options.insecure ||
      (!options.tls.certificate.empty() && HasCredentials(options))) {
    return address;
  }
  return Invalid(address.ToString(), "is open to other machines, so it needs --tls-cert and ",
                 "--tls-key with --tokens or --tls-client-ca; or say --insecure");
}

Listeners::Listeners(const Parts& parts) : parts_(parts), api_(parts.engine, parts.access) {}

// All the ports drain at the same time.
Listeners::~Listeners() {
  for (const auto& server : http_) server->BeginStop();
}

absl::Status Listeners::Start(const ServeOptions& options) {
  ASSIGN_OR_RETURN(const Address address, ResolveSafely(options.listen, options));
  const std::chrono::seconds age(options.max_connection_age_seconds);
  ASSIGN_OR_RETURN(auto server, GrpcServer::Start({address, &parts_.tls, age}, MakeServices(api_)));
  grpc_.push_back(std::move(server));
  if (!options.health_listen.empty()) {
    ASSIGN_OR_RETURN(const Address health, Address::Resolve(options.health_listen));
    ASSIGN_OR_RETURN(server, GrpcServer::Start({health}, {}));
    spdlog::info("health checks on {}", server->address().ToString());
    grpc_.push_back(std::move(server));
  }
  if (!options.http.empty()) RETURN_IF_ERROR(StartHttp(options));
  return options.track.empty() ? absl::OkStatus() : StartTrack(options);
}

absl::Status Listeners::StartHttp(const ServeOptions& options) {
  ASSIGN_OR_RETURN(const Address address, ResolveSafely(options.http, options));
  const ApiSite::Options site{
      .checks_host = address.loopback && !parts_.tls.enabled(),
      .is_read_only = !address.loopback && !HasCredentials(options) && !options.http_writable};
  api_site_ = std::make_unique<ApiSite>(parts_.engine, api_, counters_, site);
  Port port{.site = *api_site_,

            .counters = counters_.http,
            .limits = ApiSite::Limits(),
            .speaks_http2 = true,
            .tls = &parts_.tls,
            .verifies_clients = parts_.tls.verifies_clients()};
  port.limits.max_age = std::chrono::seconds(options.max_connection_age_seconds);
  ASSIGN_OR_RETURN(auto server, HttpServer::Start(address, port));
  spdlog::info("{}API, console and metrics on {}", site.is_read_only ? "read-only " : "",
               server->address().ToString());
  http_.push_back(std::move(server));
  return absl::OkStatus();
}

absl::Status Listeners::StartTrack(const ServeOptions& options) {
  ASSIGN_OR_RETURN(const Address address, Address::Resolve(options.track));
  track_site_ = std::make_unique<TrackSite>(parts_.engine.tracker(), options.log_click_sources);
  const Port port{.site = *track_site_,

                  .counters = counters_.track,
                  .tls = parts_.track_tls.enabled() ? &parts_.track_tls : &parts_.tls,
                  .also_plain = true};
  ASSIGN_OR_RETURN(auto server, HttpServer::Start(address, port));
  spdlog::info("tracking on {}", server->address().ToString());
  http_.push_back(std::move(server));
  return absl::OkStatus();
}

void Listeners::SetServing(bool serving) {
  if (std::exchange(serving_, serving) == serving) return;
  for (const auto& server : grpc_) server->SetServing(serving);
  if (api_site_ != nullptr) api_site_->SetServing(serving);
}

}  // namespace banditd
