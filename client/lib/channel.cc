#include "client/lib/channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

namespace banditd {

std::shared_ptr<grpc::Channel> Connect(const Endpoint& endpoint, bool any_health) {
  grpc::ChannelArguments arguments;
  if (!any_health)
    arguments.SetServiceConfigJSON(
        R"({"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}})");
  // A server that has moved is lost until its name is looked up again, by default 30 s later.
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // gRPC's default backoff grows from 1 s to 2 minutes, and every decision is a fallback until it
  // reconnects. These shorter ones cost more connection attempts during an outage.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // The server allows a ping every five seconds, so ten leaves a margin.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5000);

  // gRPC would look for a whole list of addresses in the certificate. This makes it the first.
  if (const size_t comma = endpoint.server.find(','); comma != std::string::npos) {
    const size_t first = endpoint.server.find(':') + 1;
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, endpoint.server.substr(first, comma - first));
  }

  const bool tls = endpoint.tls || !endpoint.ca_pem.empty() || !endpoint.certificate_pem.empty() ||
                   !endpoint.key_pem.empty();
  const auto credentials =
      tls ? grpc::SslCredentials({endpoint.ca_pem, endpoint.key_pem, endpoint.certificate_pem})
          : grpc::InsecureChannelCredentials();
  return grpc::CreateCustomChannel(endpoint.server, credentials, arguments);
}

std::shared_ptr<grpc::Channel> ConnectAndWait(const Endpoint& endpoint) {
  std::shared_ptr<grpc::Channel> channel = Connect(endpoint);
  const auto deadline = std::chrono::system_clock::now() + std::chrono::seconds(1);
  for (auto state = channel->GetState(true); state != GRPC_CHANNEL_READY &&
                                             state != GRPC_CHANNEL_TRANSIENT_FAILURE &&
                                             channel->WaitForStateChange(state, deadline);) {
    state = channel->GetState(true);
  }
  return channel;
}

void Prepare(const Endpoint& endpoint, std::chrono::milliseconds timeout,
             grpc::ClientContext& context) {
  context.set_deadline(std::chrono::system_clock::now() + timeout);
  if (!endpoint.token.empty()) context.AddMetadata("authorization", "Bearer " + endpoint.token);
}

}  // namespace banditd
