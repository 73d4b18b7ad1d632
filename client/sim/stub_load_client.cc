#include <atomic>

#include "bandit/v1/allocator.grpc.pb.h"
#include "client/lib/channel.h"
#include "client/sim/load_client.h"

namespace banditd {
namespace {

using Stub = v1::Allocator::StubInterface::async_interface;

class StubLoadClient final : public LoadClient {
 public:
  StubLoadClient(Endpoint endpoint, int connections, bool batched)
      : endpoint_(std::move(endpoint)), batched_(batched) {
    for (int i = 0; i < connections; ++i)
      stubs_.push_back(v1::Allocator::NewStub(ConnectAndWait(endpoint_)));
  }

  void Choose(v1::BatchChooseArmRequest requests, ChooseCallback done) override {
    if (batched_) return CallBatch(&Stub::BatchChooseArm, std::move(requests), std::move(done));
    Call<v1::ChooseArmRequest, v1::ChooseArmResponse>(
        &Stub::ChooseArm, std::move(*requests.mutable_requests(0)),
        [done = std::move(done)](const grpc::Status& status, v1::ChooseArmResponse& response) {
          SetError(status, response);
          v1::BatchChooseArmResponse batch;
          *batch.add_responses() = std::move(response);
          done(batch);
        });
  }

  void Record(std::span<const Feedback> items, RecordCallback done) override {
    const Feedback::Kind kind = items.front().kind;
    if (kind == Feedback::kReward) {
      Record<v1::BatchRecordRewardRequest, v1::BatchRecordRewardResponse, v1::RecordRewardRequest,
             v1::RecordRewardResponse>(&Stub::BatchRecordReward, &Stub::RecordReward, items,
                                       std::move(done));
    } else if (kind == Feedback::kRetraction) {
      Record<v1::BatchRetractRewardRequest, v1::BatchRetractRewardResponse,
             v1::RetractRewardRequest, v1::RetractRewardResponse>(
          &Stub::BatchRetractReward, &Stub::RetractReward, items, std::move(done));
    } else {
      Record<v1::BatchRecordImpressionRequest, v1::BatchRecordImpressionResponse,
             v1::RecordImpressionRequest, v1::RecordImpressionResponse>(
          &Stub::BatchRecordImpression, &Stub::RecordImpression, items, std::move(done));
    }
  }

 private:
  template <typename Request, typename Response>
  using Method = void (Stub::*)(grpc::ClientContext*, const Request*, Response*,
                                std::function<void(grpc::Status)>);

  template <typename Request, typename Response, typename Done>
  void Call(Method<Request, Response> method, Request request, Done done) {
    struct State {
      grpc::ClientContext context;
      Request request;
      google::protobuf::Arena arena;
      Response* response = Response::default_instance().New(&arena);
    };
    auto* state = new State{.request = std::move(request)};
    Prepare(endpoint_, kTimeout, state->context);
    Stub& stub = *stubs_[round_robin_++ % stubs_.size()]->async();
    (stub.*method)(&state->context, &state->request, state->response,
                   [state, done = std::move(done)](const grpc::Status& status) {
                     const std::unique_ptr<State> owned(state);
                     done(status, *state->response);
                   });
  }

  // If the call itself fails, each item is given the call's error.
  template <typename Request, typename Response>
  void CallBatch(Method<Request, Response> method, Request request,
                 std::function<void(const Response&)> done) {
    const int size = request.requests_size();
    Call(method, std::move(request),
         [size, done = std::move(done)](const grpc::Status& status, Response& response) {
           while (!status.ok() && response.responses_size() < size)
             SetError(status, *response.add_responses());
           done(response);
         });
  }

  template <typename Batch, typename BatchResponse, typename Request, typename Response>
  void Record(Method<Batch, BatchResponse> many, Method<Request, Response> one,
              std::span<const Feedback> items, RecordCallback done) {
    Batch batch;
    for (const Feedback& item : items) {
      Request& request = *batch.add_requests();
      request.set_decision_id(item.decision_id);
      if constexpr (std::is_same_v<Request, v1::RecordRewardRequest>)
        request.set_reward(item.reward.value_or(1));
      if constexpr (!std::is_same_v<Request, v1::RecordImpressionRequest>) {
        if (!item.metric.empty()) request.set_metric(item.metric);
        if (!item.event_id.empty()) request.set_event_id(item.event_id);
      }
    }
    const std::function<void(const BatchResponse&)> finish =
        [done = std::move(done)](const BatchResponse& answers) {
          std::vector<v1::RecordRewardResponse> responses(answers.responses_size());
          for (int i = 0; i < answers.responses_size(); ++i) {
            responses[i].set_outcome(answers.responses(i).outcome());
            if (answers.responses(i).has_error())
              *responses[i].mutable_error() = answers.responses(i).error();
          }
          done(responses);
        };
    if (batched_) return CallBatch(many, std::move(batch), finish);
    Call(one, batch.requests(0), [finish](const grpc::Status& status, Response& response) {
      SetError(status, response);
      BatchResponse answers;
      *answers.add_responses() = response;
      finish(answers);
    });
  }

  const Endpoint endpoint_;
  const bool batched_;
  std::vector<std::unique_ptr<v1::Allocator::StubInterface>> stubs_;
  std::atomic<size_t> round_robin_ = 0;
};

}  // namespace

std::unique_ptr<LoadClient> LoadClient::UsingStubs(const Endpoint& endpoint, int connections,
                                                   bool batched) {
  return std::make_unique<StubLoadClient>(endpoint, connections, batched);
}

}  // namespace banditd
