#include "client/lib/client.h"

#include <future>

#include "client/lib/batcher.h"
#include "client/lib/grpc_transport.h"
#include "client/lib/recorder.h"
#include "server/base/utf8.h"

namespace banditd {
namespace {

namespace v1 = ::bandit::v1;

Client::Choice MakeChoice(const grpc::Status& status, v1::ChooseArmResponse& response,
                          const std::string& fallback_arm) {
  if (!status.ok()) {
    response.Clear();
    response.set_arm(fallback_arm);
  }
  return {std::move(response), status};
}

// Lists and structs are refused as the server would, which spares looking inside them.
grpc::Status CheckText(const v1::ChooseArmRequest& request) {
  if (!IsUtf8(request.experiment())) return NotUtf8("experiment");
  if (!IsUtf8(request.baseline())) return NotUtf8("baseline");
  if (!IsUtf8(request.preview())) return NotUtf8("preview");
  for (const std::string& arm : request.eligible().arms()) {
    if (!IsUtf8(arm)) return NotUtf8("eligible");
  }
  for (const auto& bid : request.bids()) {
    if (!IsUtf8(bid.first)) return NotUtf8("bids");
  }
  for (const auto& [name, value] : request.context()) {
    if (!IsUtf8(name) || !IsUtf8(value.string_value())) return NotUtf8("context");
    if (value.has_list_value() || value.has_struct_value())
      return {grpc::INVALID_ARGUMENT, "context: each value must be a string or a number"};
  }
  return grpc::Status::OK;
}

// Starts an asynchronous call, and blocks until its callback has a result.
template <typename Result, typename Start>
Result Await(Start start) {
  const auto promise = std::make_shared<std::promise<Result>>();
  start([promise](Result result) { promise->set_value(std::move(result)); });
  return promise->get_future().get();
}

}  // namespace

class Client::Parts {
 public:
  explicit Parts(Options given)
      : options(std::move(given)), stub(v1::Allocator::NewStub(ConnectAndWait(options.endpoint))) {}

  // The request must have passed CheckText().
  void Submit(v1::ChooseArmRequest request, std::string fallback_arm,
              std::function<void(Choice)> done) {
    decisions.Submit(std::move(request),
                     [fallback_arm = std::move(fallback_arm), done = std::move(done)](
                         const grpc::Status& status, v1::ChooseArmResponse& response) {
                       done(MakeChoice(status, response, fallback_arm));
                     });
  }

  const Options options;
  const std::unique_ptr<v1::Allocator::StubInterface> stub;
  GrpcTransport<v1::BatchChooseArmRequest, v1::BatchChooseArmResponse> decision_transport{
      *stub->async(), &AsyncAllocator::BatchChooseArm, options.endpoint};
  GrpcTransport<v1::BatchRecordRewardRequest, v1::BatchRecordRewardResponse> reward_transport{
      *stub->async(), &AsyncAllocator::BatchRecordReward, options.endpoint};
  GrpcTransport<v1::BatchRecordImpressionRequest, v1::BatchRecordImpressionResponse>
      impression_transport{*stub->async(), &AsyncAllocator::BatchRecordImpression,
                           options.endpoint};
  GrpcTransport<v1::BatchRetractRewardRequest, v1::BatchRetractRewardResponse> retraction_transport{
      *stub->async(), &AsyncAllocator::BatchRetractReward, options.endpoint};
  // `decisions` is declared last so that it is destroyed first, since its callbacks may use the
  // recorder.
  Recorder recorder{reward_transport, impression_transport, retraction_transport, options};
  Batcher<v1::BatchChooseArmRequest, v1::BatchChooseArmResponse> decisions{decision_transport,
                                                                           options.deadline};
};

Client::Client(Options options) : parts_(std::make_unique<Parts>(std::move(options))) {}

Client::~Client() = default;

Client::Choice Client::Choose(const v1::ChooseArmRequest& request,
                              const std::string& fallback_arm) {
  if (!IsUtf8(request.visitor()))
    return Await<Choice>([&](const auto& done) { Choose(request, fallback_arm, done); });
  // When nothing else is in flight, a blocking unary call is fastest, because it avoids a switch of
  // threads.
  v1::ChooseArmResponse response;
  grpc::Status status = CheckText(request);
  if (!status.ok()) return MakeChoice(status, response, fallback_arm);
  const bool was_alone = parts_->decisions.CallAlone([&] {
    grpc::ClientContext context;
    Prepare(parts_->options.endpoint, parts_->options.deadline, context);
    status = parts_->stub->ChooseArm(&context, request, &response);
  });
  if (was_alone) return MakeChoice(status, response, fallback_arm);
  return Await<Choice>([&](const auto& done) { parts_->Submit(request, fallback_arm, done); });
}

void Client::Choose(v1::ChooseArmRequest request, std::string fallback_arm,
                    std::function<void(Choice)> done) {
  // A cookie may hold any bytes, and a damaged one is a new visitor.
  if (!IsUtf8(request.visitor())) request.clear_visitor();
  if (const grpc::Status status = CheckText(request); !status.ok()) {
    v1::ChooseArmResponse response;
    return done(MakeChoice(status, response, fallback_arm));
  }
  parts_->Submit(std::move(request), std::move(fallback_arm), std::move(done));
}

Client::Receipt Client::Reward(std::string decision_id, std::optional<double> reward) {
  return Record({.decision_id = std::move(decision_id), .reward = reward});
}

Client::Receipt Client::Impression(std::string decision_id) {
  return Record({.decision_id = std::move(decision_id), .is_impression = true});
}

Client::Receipt Client::Retract(std::string decision_id) {
  return Record({.decision_id = std::move(decision_id), .is_retraction = true});
}

Client::Receipt Client::Record(Feedback feedback) {
  return Await<Receipt>([&](const auto& done) { Record(std::move(feedback), done); });
}

void Client::Reward(std::string decision_id, std::optional<double> reward,
                    std::function<void(Receipt)> done) {
  Record({.decision_id = std::move(decision_id), .reward = reward}, std::move(done));
}

void Client::Impression(std::string decision_id, std::function<void(Receipt)> done) {
  Record({.decision_id = std::move(decision_id), .is_impression = true}, std::move(done));
}

void Client::Retract(std::string decision_id, std::function<void(Receipt)> done) {
  Record({.decision_id = std::move(decision_id), .is_retraction = true}, std::move(done));
}

void Client::Record(Feedback feedback, std::function<void(Receipt)> done) {
  parts_->recorder.Record(std::move(feedback), std::move(done));
}

}  // namespace banditd
