#include "server/rpc/allocator_service.h"

#include "bandit/v1/allocator.grpc.pb.h"
#include "server/base/status_macros.h"
#include "server/rpc/typed_call.h"

namespace banditd {
namespace {

using CallContext = grpc::CallbackServerContext;
using Reactor = grpc::ServerUnaryReactor;

template <typename Batch>
auto ItemsOf(const Batch& batch) {
  return std::span(batch.requests().data(), batch.requests_size());
}

class AllocatorService final : public v1::Allocator::CallbackService {
 public:
  explicit AllocatorService(const ServiceParts& parts)
      : parts_(parts), allocator_(parts.engine.allocator()) {
    SetMessageAllocatorFor_ChooseArm(kCallAllocator);
    SetMessageAllocatorFor_BatchChooseArm(kCallAllocator);
    SetMessageAllocatorFor_RecordReward(kCallAllocator);
    SetMessageAllocatorFor_BatchRecordReward(kCallAllocator);
    SetMessageAllocatorFor_RetractReward(kCallAllocator);
    SetMessageAllocatorFor_BatchRetractReward(kCallAllocator);
    SetMessageAllocatorFor_RecordImpression(kCallAllocator);
    SetMessageAllocatorFor_BatchRecordImpression(kCallAllocator);
  }

  Reactor* ChooseArm(CallContext* context, const v1::ChooseArmRequest* request,
                     v1::ChooseArmResponse* response) override {
    return Handle(parts_, *context, request, response, [&](Call& call, const std::string&) {
      allocator_.Choose({&request, 1}, {&response, 1}, call);
      return absl::OkStatus();
    });
  }

  Reactor* BatchChooseArm(CallContext* context, const v1::BatchChooseArmRequest* request,
                          v1::BatchChooseArmResponse* response) override {
    return Handle(parts_, *context, request, response, [&](Call& call, const std::string&) {
      RETURN_IF_ERROR(CheckBatchSize(request->requests_size()));
      auto& items = *response->mutable_responses();
      items.Reserve(request->requests_size());
      while (items.size() < request->requests_size()) items.Add();
      const std::vector<v1::ChooseArmResponse*> slots(items.pointer_begin(), items.pointer_end());
      allocator_.Choose(ItemsOf(*request), slots, call);
      return absl::OkStatus();
    });
  }

  Reactor* RecordReward(CallContext* context, const v1::RecordRewardRequest* request,
                        v1::RecordRewardResponse* response) override {
    return RecordOne(context, request, response);
  }

  Reactor* BatchRecordReward(CallContext* context, const v1::BatchRecordRewardRequest* request,
                             v1::BatchRecordRewardResponse* response) override {
    return RecordBatch(context, request, response);
  }

  Reactor* RetractReward(CallContext* context, const v1::RetractRewardRequest* request,
                         v1::RetractRewardResponse* response) override {
    return RecordOne(context, request, response);
  }

  Reactor* BatchRetractReward(CallContext* context, const v1::BatchRetractRewardRequest* request,
                              v1::BatchRetractRewardResponse* response) override {
    return RecordBatch(context, request, response);
  }

  Reactor* RecordImpression(CallContext* context, const v1::RecordImpressionRequest* request,
                            v1::RecordImpressionResponse* response) override {
    return RecordOne(context, request, response);
  }

  Reactor* BatchRecordImpression(CallContext* context,
                                 const v1::BatchRecordImpressionRequest* request,
                                 v1::BatchRecordImpressionResponse* response) override {
    return RecordBatch(context, request, response);
  }

 private:
  template <typename Request, typename Response>
  Reactor* RecordOne(CallContext* context, const Request* request, Response* response) {
    return Handle(parts_, *context, request, response, [&](Call& call, const std::string&) {
      RETURN_IF_ERROR(call.Prolong());
      return allocator_.Record(std::span(&request, 1), [&call, response](auto& events) {
        response->set_outcome(events[0].result.value_or(v1::OUTCOME_UNSPECIFIED));
        call.Finish(events[0].result.status());
      });
    });
  }

  template <typename Request, typename Response>
  Reactor* RecordBatch(CallContext* context, const Request* request, Response* response) {
    return Handle(parts_, *context, request, response, [&](Call& call, const std::string&) {
      RETURN_IF_ERROR(CheckBatchSize(request->requests_size()));
      RETURN_IF_ERROR(call.Prolong());
      return allocator_.Record(ItemsOf(*request), [&call, response](auto& events) {
        for (const FeedbackEvent& event : events) {
          auto& item = *response->add_responses();
          item.set_outcome(event.result.value_or(v1::OUTCOME_UNSPECIFIED));
          if (!event.result.ok()) SetError(event.result.status(), *item.mutable_error());
        }
        call.Finish(absl::OkStatus());
      });
    });
  }

  const ServiceParts parts_;
  Allocator& allocator_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeAllocatorService(const ServiceParts& parts) {
  return std::make_unique<AllocatorService>(parts);
}

}  // namespace banditd
