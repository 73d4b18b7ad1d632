#include "server/base/status_macros.h"
#include "server/calls/call.h"
#include "server/calls/handlers.h"

namespace banditd {
namespace {

template <typename Request, typename Response>
using Read = absl::StatusOr<Response> (Operations::*)(const Request&);
template <typename Request, typename Response>
using Write = absl::StatusOr<Response> (Operations::*)(const Request&, Operations::Caller);

// Makes the handlers, each of which does its work on one of the threads.
class OperatorBinder {
 public:
  OperatorBinder(Operations& operations, WorkQueue& threads)
      : operations_(operations), threads_(threads) {}

  template <typename Request, typename Response>
  Handlers::value_type operator()(Read<Request, Response> read) const {
    return {Request::descriptor(), OnThread([&operations = operations_, read](Call& call) {
              ASSIGN_OR_RETURN(Response answer,
                               (operations.*read)(static_cast<Request&>(call.request())));
              // Other threads' answers may have used up the room meanwhile, and a read can be
              // dropped.
              RETURN_IF_ERROR(call.Prolong());
              static_cast<Response&>(call.response()) = std::move(answer);
              return absl::OkStatus();
            })};
  }

  template <typename Request, typename Response>
  Handlers::value_type operator()(Write<Request, Response> write) const {
    return {Request::descriptor(), OnThread([&operations = operations_, write](Call& call) {
              ASSIGN_OR_RETURN(
                  static_cast<Response&>(call.response()),
                  (operations.*write)(static_cast<Request&>(call.request()), call.Caller()));
              return absl::OkStatus();
            })};
  }

 private:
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
  return {bind(&Operations::Get),         bind(&Operations::List),   bind(&Operations::GetReport),
          bind(&Operations::ListTotals),  bind(&Operations::Create), bind(&Operations::Update),
          bind(&Operations::ListChanges), bind(&Operations::Pause),  bind(&Operations::Resume),
          bind(&Operations::RotateKeys),  bind(&Operations::Stop),   bind(&Operations::Reset),
          bind(&Operations::Delete)};
}

}  // namespace banditd
