#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "grpcpp/impl/service_type.h"
#include "grpcpp/server.h"
#include "server/net/acceptor.h"
#include "server/net/address.h"
#include "server/net/tls.h"

namespace banditd {

// One gRPC listener, with health and reflection beside the given services. It starts NOT_SERVING.
class GrpcServer {
 public:
  struct Options {
    Address address;
    // Leave it null for no TLS.
    const TlsIdentity* tls = nullptr;
    // Connections are ended gracefully at about this age, so that clients find new replicas.
    std::chrono::seconds max_connection_age{0};
  };

  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(
      const Options& options, std::vector<std::unique_ptr<grpc::Service>> services);

  // Lets the calls in progress finish, for a few seconds at most.
  ~GrpcServer();

  // With the port that was really bound.
  const Address& address() const { return acceptor_->address(); }

  void SetServing(bool serving);

  // Call this at least twice a second. In older versions of gRPC, a thread that has had no call for
  // a second sleeps for 100 ms, and if they all do, calls stall. This keeps one of them awake.
  void KeepAwake();

 private:
  GrpcServer() = default;

  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  std::unique_ptr<grpc::Server> server_;
  std::shared_ptr<grpc::Channel> own_channel_;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace banditd
