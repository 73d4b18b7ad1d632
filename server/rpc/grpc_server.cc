#include "server/rpc/grpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "grpc/health/v1/health.grpc.pb.h"
#include "server/base/status_macros.h"
#include "server/rpc/credentials.h"
#include "server/rpc/reflection_limit.h"

namespace banditd {
namespace {

// As many as a batch has items, so that unary callers can keep as much in flight.
constexpr int kMaxCallsPerConnection = 4096;
// A cancelled reflection stream takes a moment to give its thread back, so there are spare ones.
constexpr int kMaxReflectionThreads = 4 * kMaxReflectionStreams;
// This is for gRPC's own buffers, such as those of requests that have only partly come. Near it,
// gRPC slows senders down and then cancels calls.
constexpr size_t kMaxBufferBytes = size_t{512} << 20;
// docs/production.md promises this to clients.
constexpr int kMinPingIntervalMillis = 5000;
// The server's own pings find dead clients within about a minute.
constexpr int kKeepaliveMillis = 60'000;
// Longer than a call can wait for a silent store.
constexpr auto kShutdownTimeout = std::chrono::seconds(7);

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(
    const Options& options, std::vector<std::unique_ptr<grpc::Service>> services) {
  LimitReflectionStreams();
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  google::protobuf::LinkMessageReflection<grpc::health::v1::HealthCheckRequest>();

  std::unique_ptr<GrpcServer> server(new GrpcServer);
  ASSIGN_OR_RETURN(server->acceptor_, Acceptor::Listen(options.address));
  server->services_ = std::move(services);
  server->credentials_ = MakeCredentials(options.tls);
  grpc::ServerBuilder builder;
  // Debian's gRPC would never accept again once it had run out of file descriptors.
  const std::shared_ptr connections = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
      server->credentials_);
  for (const auto& service : server->services_) builder.RegisterService(service.get());
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsPerConnection);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMillis);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kMinPingIntervalMillis);
  if (options.max_connection_age.count() > 0) {
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                               static_cast<int>(options.max_connection_age.count() * 1000));
  }
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(kMaxReflectionThreads).Resize(kMaxBufferBytes));

  server->server_ = builder.BuildAndStart();
  if (server->server_ == nullptr) return absl::InternalError("gRPC would not start its server");
  server->SetServing(false);
  server->own_channel_ = server->server_->InProcessChannel({});
  server->acceptor_->Start([connections](int listener, int connection) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters{listener,
                                                                                       connection};
    connections->HandleNewConnection(&parameters);
  });
  return server;
}

GrpcServer::~GrpcServer() {
  acceptor_ = nullptr;
  own_channel_ = nullptr;
  if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now() + kShutdownTimeout);
}

void GrpcServer::KeepAwake() {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(1));
  grpc::health::v1::HealthCheckResponse response;
  std::ignore = grpc::health::v1::Health::Stub(own_channel_).Check(&context, {}, &response);
}

void GrpcServer::SetServing(bool serving) {
  for (const char* service : {"", "bandit.v1.Allocator", "bandit.v1.Experiments"}) {
    server_->GetHealthCheckService()->SetServingStatus(service, serving);
  }
}

}  // namespace banditd
