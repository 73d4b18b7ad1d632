#include "server/base/status_macros.h"
#include "server/calls/call.h"
#include "server/calls/handlers.h"

namespace banditd {
namespace {

template <typename Batch>
auto ItemsOf(const Batch& batch) {
  return std::span(batch.requests().data(), batch.requests_size());
}

absl::Status ChooseOne(Allocator& allocator, const v1::ChooseArmRequest* request,
                       v1::ChooseArmResponse* response, Call& call) {
  ChooseRequests& requests = call.choose_requests();
  if (requests.all().empty()) requests.Add(*request);
  allocator.Choose(requests.all(), {&response, 1}, call);
  return absl::OkStatus();
}

absl::Status ChooseBatch(Allocator& allocator, const v1::BatchChooseArmRequest* request,
                         v1::BatchChooseArmResponse* response, Call& call) {
  RETURN_IF_ERROR(CheckBatchSize(request->requests_size()));
  ChooseRequests& requests = call.choose_requests();
  for (const v1::ChooseArmRequest& item : request->requests()) requests.Add(item);
  const auto count = static_cast<int>(requests.all().size());
  auto& items = *response->mutable_responses();
  items.Reserve(count);
  while (items.size() < count) items.Add();
  const std::vector<v1::ChooseArmResponse*> slots(items.pointer_begin(), items.pointer_end());
  allocator.Choose(requests.all(), slots, call);
  return absl::OkStatus();
}

template <typename Request, typename Response>
absl::Status RecordOne(Allocator& allocator, const Request* request, Response* response,
                       Call& call) {
  RETURN_IF_ERROR(call.Prolong());
  return allocator.Record(
      std::span(&request, 1),
      [&call, response](auto& events) {
        response->set_outcome(events[0].result.value_or(v1::OUTCOME_UNSPECIFIED));
        call.Finish(events[0].result.status());
      },
      call.scope());
}

template <typename Request, typename Response>
absl::Status RecordBatch(Allocator& allocator, const Request* request, Response* response,
                         Call& call) {
  RETURN_IF_ERROR(CheckBatchSize(request->requests_size()));
  RETURN_IF_ERROR(call.Prolong());
  return allocator.Record(
      ItemsOf(*request),
      [&call, response](auto& events) {
        for (const FeedbackEvent& event : events) {
          auto& item = *response->add_responses();
          item.set_outcome(event.result.value_or(v1::OUTCOME_UNSPECIFIED));
          if (!event.result.ok()) SetError(event.result.status(), *item.mutable_error());
        }
        call.Finish(absl::OkStatus());
      },
      call.scope());
}

template <typename Request, typename Response>
Handlers::value_type Bind(Allocator& allocator,
                          absl::Status (*handle)(Allocator&, const Request*, Response*, Call&)) {
  return {Request::descriptor(), [&allocator, handle](Call& call) {
            return handle(allocator, static_cast<Request*>(&call.request()),
                          static_cast<Response*>(&call.response()), call);
          }};
}

}  // namespace

Handlers MakeAllocatorHandlers(Allocator& allocator) {
  return {
      Bind(allocator, ChooseOne),
      Bind(allocator, ChooseBatch),
      Bind(allocator, RecordOne<v1::RecordRewardRequest, v1::RecordRewardResponse>),
      Bind(allocator, RecordOne<v1::RetractRewardRequest, v1::RetractRewardResponse>),
      Bind(allocator, RecordOne<v1::RecordImpressionRequest, v1::RecordImpressionResponse>),
      Bind(allocator, RecordBatch<v1::BatchRecordRewardRequest, v1::BatchRecordRewardResponse>),
      Bind(allocator, RecordBatch<v1::BatchRetractRewardRequest, v1::BatchRetractRewardResponse>),
      Bind(allocator,
           RecordBatch<v1::BatchRecordImpressionRequest, v1::BatchRecordImpressionResponse>),
  };
}

}  // namespace banditd
