#pragma once

#include <grpcpp/support/message_allocator.h>

#include <array>
#include <type_traits>

#include "server/rpc/call.h"

namespace banditd {

// The first memory of a call's arenas. It is a base class, so that it outlives them.
template <size_t kBytes>
struct ArenaBlock {
  alignas(8) std::array<char, kBytes> block;
};

template <typename Request>
concept BatchRequest = requires(Request request) { request.requests(); };

// The Call of one method. gRPC makes it through kCallAllocator, and releases it once the response
// has been sent or the call is cancelled.
template <typename Request, typename Response>
class TypedCall final : ArenaBlock<BatchRequest<Request> ? 16384 : 2048>,
                        public Call,
                        public grpc::MessageHolder<Request, Response> {
 public:
  TypedCall() : Call(GetMethod(), this->block) {
    this->set_request(request_);
    this->set_response(response_);
  }

  static TypedCall& Of(grpc::CallbackServerContext& context) {
    return *static_cast<TypedCall*>(context.GetRpcAllocatorState());
  }

  void Release() override { delete this; }

  // ChooseArm is a batch of one, whose error is the call's.
  void Finish(const absl::Status& status) override {
    if constexpr (std::is_same_v<Response, v1::ChooseArmResponse>) {
      if (const v1::Error& error = response_->error(); response_->has_error())
        return Call::Finish({static_cast<absl::StatusCode>(error.code()), error.message()});
    }
    Call::Finish(status);
  }

 private:
  static const Method& GetMethod() {
    static const Method method = [] {
      const std::optional<Role> role = RoleFor(Request::descriptor());
      const bool is_small = role == Role::kSelector && !BatchRequest<Request>;
      return Method{std::string(Request::descriptor()->name()), role,
                    is_small ? MemoryBudget::Need::kSmallCall : MemoryBudget::Need::kLargeCall};
    }();
    return method;
  }

  size_t RequestBytes() const override { return request_->ByteSizeLong(); }

  size_t ResponseBytes() const override {
    if constexpr (std::is_same_v<Response, v1::BatchChooseArmResponse>) {
      // The exact size would cost a plain decision a twentieth of its time.
      size_t bytes = 0;
      for (const v1::ChooseArmResponse& item : response_->responses()) {
        bytes += item.arm().size() + item.payload().size() + item.decision_id().size() +
                 (item.has_error() ? item.error().message().size() : 0);
      }
      return bytes;
    } else {
      return response_->ByteSizeLong();
    }
  }

  Request* const request_ = Request::default_instance().New(&request_arena());
  Response* const response_ = Response::default_instance().New(&response_arena());
};

// It converts to the message allocator of any method.
inline constexpr struct CallAllocator {
  template <typename Request, typename Response>
  struct Typed final : grpc::MessageAllocator<Request, Response> {
    grpc::MessageHolder<Request, Response>* AllocateMessages() override {
      return new TypedCall<Request, Response>;
    }
  };

  template <typename Request, typename Response>
  // NOLINTNEXTLINE(google-explicit-constructor): Converting is its only use.
  operator grpc::MessageAllocator<Request, Response>*() const {
    static Typed<Request, Response> allocator;
    return &allocator;
  }
} kCallAllocator;

// Admits a call, and gives `start` the Call and the name of the caller's token. `start` either
// fails, or sees to it that the call is finished.
template <typename Request, typename Response, typename Start>
grpc::ServerUnaryReactor* Handle(const ServiceParts& parts, grpc::CallbackServerContext& context,
                                 const Request* /*request*/, Response* /*response*/, Start start) {
  Call& call = TypedCall<Request, Response>::Of(context);
  const absl::StatusOr<std::string> name = call.Admit(parts, context);
  grpc::ServerUnaryReactor* const reactor = call.reactor();
  const absl::Status status = name.ok() ? start(call, *name) : name.status();
  if (!status.ok()) call.Finish(status);
  return reactor;
}

}  // namespace banditd
