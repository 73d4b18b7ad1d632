#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <chrono>
#include <memory>
#include <string>

namespace banditd {

// The address of a server, and the credentials to present to it.
struct Endpoint {
  // HOST:PORT, or any gRPC target. Calls are spread over all the addresses that it has.
  std::string server = "127.0.0.1:50051";
  std::string token;
  // Whether to use TLS. Any of the PEM texts below also turns it on.
  bool tls = false;
  // If this is empty, the system's certificate authorities are trusted.
  std::string ca_pem;
  std::string certificate_pem;
  std::string key_pem;
};

// Returns a channel that shares no connection with other channels. It avoids replicas that are
// draining or not ready, unless `any_health` is set.
std::shared_ptr<grpc::Channel> Connect(const Endpoint& endpoint, bool any_health = false);

// Like Connect(), but waits up to a second for the channel to connect or fail.
std::shared_ptr<grpc::Channel> ConnectAndWait(const Endpoint& endpoint);

// Returns whether an impression or a reward that failed with this code should be sent again.
inline bool IsWorthRetrying(grpc::StatusCode code) {
  return code == grpc::UNAVAILABLE || code == grpc::RESOURCE_EXHAUSTED ||
         code == grpc::DEADLINE_EXCEEDED || code == grpc::CANCELLED;
}

// Gives a call its deadline and the endpoint's token.
void Prepare(const Endpoint& endpoint, std::chrono::milliseconds timeout,
             grpc::ClientContext& context);

}  // namespace banditd
