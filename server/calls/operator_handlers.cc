#include "server/base/status_macros.h"
#include "server/calls/call.h"
#include "server/calls/handlers.h"

namespace banditd {
namespace {

template <typename Request, typename Response>
using Read = absl::StatusOr<Response> (Operations::*)(const Request&);
template <typename Request, typename Response>
using ScopedRead = absl::StatusOr<Response> (Operations::*)(const Request&, const Scope&);
template <typename Request, typename Response>
using Write = absl::StatusOr<Response> (Operations::*)(const Request&, Operations::Caller);

// A request that names no experiment concerns them all, so a limited token may not make it.
template <typename Request>
absl::Status CheckScope(const Request& request, const Scope& scope) {
  bool allowed = !scope.is_limited();
  if constexpr (requires { request.name(); }) {
    allowed = scope.Has(request.name());
  } else if constexpr (requires { request.experiment().name(); }) {
    allowed = scope.Has(request.experiment().name());
  }
  return allowed ? absl::OkStatus() : scope.Refusal();
}

absl::Status DescribeCaller(Call& call) {
  auto& caller = static_cast<v1::Caller&>(call.response());
  const PrincipalPtr& principal = call.principal();
  if (principal != nullptr) caller.set_name(principal->name);
  caller.set_may_operate(principal == nullptr || principal->role == Role::kOperator);
  for (const std::string& pattern : call.scope().patterns()) caller.add_patterns(pattern);
  call.Finish(absl::OkStatus());
  return absl::OkStatus();
}

// Makes the handlers, each of which does its work on one of the threads.
class OperatorBinder {
 public:
  OperatorBinder(Operations& operations, WorkQueue& threads)
      : operations_(operations), threads_(threads) {}

  template <typename Request, typename Response>
  Handlers::value_type operator()(Read<Request, Response> read) const {
    return BindRead<Request, Response>(
        [&operations = operations_, read](const Request& request,
                                          const Scope& scope) -> absl::StatusOr<Response> {
          RETURN_IF_ERROR(CheckScope(request, scope));
          return (operations.*read)(request);
        });
  }

  // Such a read keeps to the scope by itself.
  template <typename Request, typename Response>
  Handlers::value_type operator()(ScopedRead<Request, Response> read) const {
    return BindRead<Request, Response>(std::bind_front(read, &operations_));
  }

  template <typename Request, typename Response>
  Handlers::value_type operator()(Write<Request, Response> write) const {
    return {Request::descriptor(), OnThread([&operations = operations_, write](Call& call) {
              const auto& request = static_cast<Request&>(call.request());
              RETURN_IF_ERROR(CheckScope(request, call.scope()));
              ASSIGN_OR_RETURN(static_cast<Response&>(call.response()),
                               (operations.*write)(request, call.Caller()));
              return absl::OkStatus();
            })};
  }

 private:
  template <typename Request, typename Response>
  Handlers::value_type BindRead(auto read) const {
    return {Request::descriptor(), OnThread([read](Call& call) {
              ASSIGN_OR_RETURN(Response answer,
                               read(static_cast<Request&>(call.request()), call.scope()));
              // Other threads' answers may have used up the room meanwhile, and a read can be
              // dropped.
              RETURN_IF_ERROR(call.Prolong());
              static_cast<Response&>(call.response()) = std::move(answer);
              return absl::OkStatus();
            })};
  }

  Handler OnThread(std::function<absl::Status(Call&)> work) const {
    return [&threads = threads_, work = std::move(work)](Call& call) {
      RETURN_IF_ERROR(call.Prolong());
      threads.Post([&call, &work] {
        const absl::Status wanted = call.Prolong();
        call.Finish(wanted.ok() ? work(call) : wanted);
      });
      return absl::OkStatus();
    };
  }

  Operations& operations_;
  WorkQueue& threads_;
};

}  // namespace

Handlers MakeOperatorHandlers(Operations& operations, WorkQueue& threads) {
  const OperatorBinder bind(operations, threads);
  return {bind(&Operations::Get),         bind(&Operations::List),
          bind(&Operations::GetReport),   bind(&Operations::ListTotals),
          bind(&Operations::Create),      bind(&Operations::Update),
          bind(&Operations::ListChanges), bind(&Operations::Pause),
          bind(&Operations::Resume),      bind(&Operations::RotateKeys),
          bind(&Operations::Stop),        bind(&Operations::Reset),
          bind(&Operations::Delete),      bind(&Operations::ListSummaries),
          bind(&Operations::GetTimeline), {v1::GetCallerRequest::descriptor(), DescribeCaller}};
}

}  // namespace banditd
