#include "server/rpc/api_service.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/support/message_allocator.h>
#include <grpcpp/support/server_callback.h>

#include <deque>
#include <map>

// Generated code includes the header of the handlers, whose path differs between versions of gRPC.
#include "grpc/health/v1/health.grpc.pb.h"
#include "server/base/status_macros.h"
#include "server/calls/call.h"

namespace banditd {
namespace {

using grpc::ByteBuffer;

absl::string_view AuthorizationOf(const grpc::CallbackServerContext& context) {
  const auto& metadata = context.client_metadata();
  const auto found = metadata.find("authorization");
  if (found == metadata.end()) return {};
  return {found->second.data(), found->second.size()};
}

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.raw_code()), std::string(status.message())};
}

// gRPC releases it once the response has been sent, or the call is cancelled and finished.
class GrpcCall final : public Call, public grpc::MessageHolder<ByteBuffer, ByteBuffer> {
 public:
  GrpcCall(const Method& method, Api& api) : Call(method, api.memory()) {
    set_request(&request_bytes_);
    set_response(&response_bytes_);
  }

  grpc::ServerUnaryReactor* Handle(const Method& method, const Api& api,
                                   grpc::CallbackServerContext& context) {
    context_ = &context;
    grpc::ServerUnaryReactor* const reactor = reactor_ = context.DefaultReactor();
    absl::StatusOr<PrincipalPtr> principal =
        api.Admit(method, api.access().needs_token() ? AuthorizationOf(context) : "");
    if (!principal.ok()) {
      Send(principal.status());
    } else if (const absl::Status parsed = ReadRequest(); !parsed.ok()) {
      Finish(parsed);
    } else {
      Start(*std::move(principal));
    }
    return reactor;
  }

  void Release() override {
    Hold(0);
    delete this;
  }

 private:
  absl::Status ReadRequest() {
    RETURN_IF_ERROR(CheckRoom());
    if (!request_bytes_.TrySingleSlice(&request_slice_).ok() &&
        !request_bytes_.DumpToSingleSlice(&request_slice_).ok())
      return absl::InternalError("the request has no message that can be read");
    request_bytes_.Clear();
    return Parse({reinterpret_cast<const char*>(request_slice_.begin()), request_slice_.size()});
  }

  absl::Status CheckWanted() const override {
    if (!context_->IsCancelled()) return absl::OkStatus();
    return absl::CancelledError("the call was cancelled, or its deadline has passed");
  }

  std::string PeerName() const override { return context_->peer(); }

  std::string CertificateName() const override {
    const auto authentication = context_->auth_context();
    if (authentication == nullptr) return "";
    const auto names = authentication->FindPropertyValues("x509_common_name");
    return names.empty() ? "" : std::string(names[0].data(), names[0].size());
  }

  // The caller may be slow to read, so only the serialized response is kept.
  void Send(const absl::Status& status) override {
    if (status.ok()) {
      const grpc::Slice slice(Call::response().ByteSizeLong());
      std::ignore =
          Call::response().SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
      ByteBuffer(&slice, 1).Swap(&response_bytes_);
    }
    request_bytes_.Clear();
    FreeMessages();
    request_slice_ = grpc::Slice();
    Hold(response_bytes_.Length());
    reactor_->Finish(ToGrpc(status));
  }

  ByteBuffer request_bytes_;
  grpc::Slice request_slice_;
  ByteBuffer response_bytes_;
  grpc::CallbackServerContext* context_ = nullptr;
  grpc::ServerUnaryReactor* reactor_ = nullptr;
};

class CallFactory final : public grpc::MessageAllocator<ByteBuffer, ByteBuffer> {
 public:
  CallFactory(const Method& method, Api& api) : method_(method), api_(api) {}

  grpc::MessageHolder<ByteBuffer, ByteBuffer>* AllocateMessages() override {
    return new GrpcCall(method_, api_);
  }

 private:
  const Method& method_;
  Api& api_;
};

// It registers each method just as generated code does for a raw callback.
class ApiService final : public grpc::Service {
 public:
  void Add(const Method& method, Api& api) {
    auto* handler = new grpc::internal::CallbackUnaryHandler<ByteBuffer, ByteBuffer>(
        [&method, &api](grpc::CallbackServerContext* context, const ByteBuffer*, ByteBuffer*) {
          return static_cast<GrpcCall*>(context->GetRpcAllocatorState())
              ->Handle(method, api, *context);
        });
    AddMethod(new grpc::internal::RpcServiceMethod(method.path.c_str(),
                                                   grpc::internal::RpcMethod::NORMAL_RPC, nullptr));
    MarkMethodRawCallback(static_cast<int>(factories_.size()), handler);
    handler->SetMessageAllocator(&factories_.emplace_back(method, api));
  }

 private:
  std::deque<CallFactory> factories_;
};

}  // namespace

std::vector<std::unique_ptr<grpc::Service>> MakeServices(Api& api) {
  std::vector<std::unique_ptr<grpc::Service>> services;
  std::map<const google::protobuf::ServiceDescriptor*, ApiService*> by_descriptor;
  for (const Method& method : api.methods()) {
    ApiService*& service = by_descriptor[method.telemetry->method->service()];
    if (service == nullptr) services.emplace_back(service = new ApiService);
    service->Add(method, api);
  }
  return services;
}

}  // namespace banditd
