#include "server/rpc/experiments_service.h"

#include "absl/strings/escaping.h"
#include "bandit/v1/experiments.grpc.pb.h"
#include "server/rpc/typed_call.h"

namespace banditd {
namespace {

using CallContext = grpc::CallbackServerContext;
using Reactor = grpc::ServerUnaryReactor;
using Caller = Operations::Caller;
using google::protobuf::Empty;

// Each operator's call blocks a thread. This bounds them, far above what people and scripts need.
constexpr size_t kMaxOperatorThreads = 128;

// Who a caller without a token is: the name in its certificate, or else its address.
std::string Identify(const CallContext& context) {
  if (const auto authentication = context.auth_context()) {
    for (const grpc::string_ref& name : authentication->FindPropertyValues("x509_common_name")) {
      return absl::CHexEscape({name.data(), name.size()});
    }
  }
  return context.peer();
}

class ExperimentsService final : public v1::Experiments::CallbackService {
 public:
  explicit ExperimentsService(const ServiceParts& parts) : parts_(parts) {
    SetMessageAllocatorFor_GetExperiment(kCallAllocator);
    SetMessageAllocatorFor_ListExperiments(kCallAllocator);
    SetMessageAllocatorFor_GetReport(kCallAllocator);
    SetMessageAllocatorFor_ListTotals(kCallAllocator);
    SetMessageAllocatorFor_ListChanges(kCallAllocator);
    SetMessageAllocatorFor_CreateExperiment(kCallAllocator);
    SetMessageAllocatorFor_UpdateExperiment(kCallAllocator);
    SetMessageAllocatorFor_PauseExperiment(kCallAllocator);
    SetMessageAllocatorFor_ResumeExperiment(kCallAllocator);
    SetMessageAllocatorFor_StopExperiment(kCallAllocator);
    SetMessageAllocatorFor_ResetExperiment(kCallAllocator);
    SetMessageAllocatorFor_DeleteExperiment(kCallAllocator);
    SetMessageAllocatorFor_RotateKeys(kCallAllocator);
  }

  Reactor* GetExperiment(CallContext* context, const v1::GetExperimentRequest* request,
                         v1::Experiment* response) override {
    return Post(context, request, response, &Operations::Get);
  }
  Reactor* ListExperiments(CallContext* context, const v1::ListExperimentsRequest* request,
                           v1::ListExperimentsResponse* response) override {
    return Post(context, request, response, &Operations::List);
  }
  Reactor* GetReport(CallContext* context, const v1::GetReportRequest* request,
                     v1::Report* response) override {
    return Post(context, request, response, &Operations::GetReport);
  }
  Reactor* ListTotals(CallContext* context, const v1::ListTotalsRequest* request,
                      v1::ListTotalsResponse* response) override {
    return Post(context, request, response, &Operations::ListTotals);
  }
  Reactor* ListChanges(CallContext* context, const v1::ListChangesRequest* request,
                       v1::ListChangesResponse* response) override {
    return Post(context, request, response, &Operations::ListChanges);
  }
  Reactor* CreateExperiment(CallContext* context, const v1::CreateExperimentRequest* request,
                            v1::Experiment* response) override {
    return Post(context, request, response, &Operations::Create);
  }
  Reactor* UpdateExperiment(CallContext* context, const v1::UpdateExperimentRequest* request,
                            v1::Experiment* response) override {
    return Post(context, request, response, &Operations::Update);
  }
  Reactor* PauseExperiment(CallContext* context, const v1::PauseExperimentRequest* request,
                           v1::Experiment* response) override {
    return Post(context, request, response, &Operations::Pause);
  }
  Reactor* ResumeExperiment(CallContext* context, const v1::ResumeExperimentRequest* request,
                            v1::Experiment* response) override {
    return Post(context, request, response, &Operations::Resume);
  }
  Reactor* StopExperiment(CallContext* context, const v1::StopExperimentRequest* request,
                          v1::Experiment* response) override {
    return Post(context, request, response, &Operations::Stop);
  }
  Reactor* ResetExperiment(CallContext* context, const v1::ResetExperimentRequest* request,
                           v1::Experiment* response) override {
    return Post(context, request, response, &Operations::Reset);
  }

  Reactor* DeleteExperiment(CallContext* context, const v1::DeleteExperimentRequest* request,
                            Empty* response) override {
    return Post(context, request, response, &Operations::Delete);
  }
  Reactor* RotateKeys(CallContext* context, const v1::RotateKeysRequest* request,
                      Empty* response) override {
    return Post(context, request, response, &Operations::RotateKeys);
  }

 private:
  template <typename Request, typename Response, typename Method>
  Reactor* Post(CallContext* context, const Request* request, Response* response, Method method) {
    return Handle(parts_, *context, request, response, [&](Call& call, const std::string& name) {
      RETURN_IF_ERROR(call.Prolong());
      threads_.Post([=, this, &call, caller = name.empty() ? Identify(*context) : name] {
        const absl::Status wanted = call.Prolong();
        call.Finish(wanted.ok() ? Invoke(method, *request, caller, call, *response) : wanted);
      });
      return absl::OkStatus();
    });
  }

  template <typename Request, typename Response, typename Method>
  absl::Status Invoke(Method method, const Request& request, Caller caller, Call& call,
                      Response& response) {
    Operations& operations = parts_.engine.operations();
    if constexpr (std::is_invocable_v<Method, Operations&, const Request&, Caller>) {
      ASSIGN_OR_RETURN(response, (operations.*method)(request, caller));
    } else {
      ASSIGN_OR_RETURN(Response answer, (operations.*method)(request));
      // Other threads' answers may have used up the room meanwhile, and a read can be dropped.
      RETURN_IF_ERROR(call.Prolong());
      response = std::move(answer);
    }
    return absl::OkStatus();
  }

  const ServiceParts parts_;
  WorkQueue threads_{kMaxOperatorThreads};
};

}  // namespace

std::unique_ptr<grpc::Service> MakeExperimentsService(const ServiceParts& parts) {
  return std::make_unique<ExperimentsService>(parts);
}

}  // namespace banditd
