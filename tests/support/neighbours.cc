#include "tests/support/neighbours.h"

#include "absl/strings/str_cat.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

constexpr int kFeatures = 110;
constexpr int kWideArms = 3000;

// The connection takes little more than the smallest window of each answer.
std::shared_ptr<grpc::Channel> ConnectWithSmallWindows(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

}  // namespace

std::string LargeModel() {
  std::string features;
  for (int i = 0; i < kFeatures; ++i)
    absl::StrAppend(&features, "{name: f", i, ", categories: [a, b, c, d, e, f, g, h]},");
  return absl::StrCat("{name: large, arms: [A, B, C, D], features: [", features, "]}");
}

v1::ChooseArmRequest LargeModelRequest(Random& random) {
  v1::ChooseArmRequest request;
  request.set_experiment("large");
  for (int i = 0; i < kFeatures; ++i) {
    (*request.mutable_context())[absl::StrCat("f", i)].set_string_value(
        std::string(1, "abcdefgh"[UniformIndex(random, 8)]));
  }
  return request;
}

std::string WideExperiment() {
  std::string arms;
  for (int i = 0; i < kWideArms; ++i) absl::StrAppend(&arms, "{name: a", i, ", bid: 1},");
  return absl::StrCat("{name: wide, arms: [", arms, "]}");
}

v1::BatchChooseArmRequest WideBatch(Random& random) {
  v1::BatchChooseArmRequest batch;
  for (int i = 0; i < kMaxBatchItems; ++i) {
    v1::ChooseArmRequest& request = *batch.add_requests();
    request.set_experiment("wide");
    for (int bid = 0; bid < 10; ++bid)
      (*request.mutable_bids())[absl::StrCat("a", UniformIndex(random, kWideArms))] =
          0.5 + Uniform(random);
  }
  return batch;
}

std::string BulkyExperiment() {
  const std::string payload(60'000, 'x');
  return absl::StrCat("{name: bulky, arms: [{name: A, payload: ", payload,
                      "}, {name: B, payload: ", payload, "}]}");
}

std::unique_ptr<UnreadCalls> UnreadCalls::Batches(const std::string& address, int count) {
  v1::BatchChooseArmRequest batch;
  for (int i = 0; i < 64; ++i) batch.add_requests()->set_experiment("bulky");
  return std::unique_ptr<UnreadCalls>(
      new UnreadCalls(address, "/bandit.v1.Allocator/BatchChooseArm", &batch, count));
}

std::unique_ptr<UnreadCalls> UnreadCalls::Gets(const std::string& address, int count) {
  v1::GetExperimentRequest request;
  request.set_name("bulky");
  return std::unique_ptr<UnreadCalls>(
      new UnreadCalls(address, "/bandit.v1.Experiments/GetExperiment", &request, count));
}

std::unique_ptr<UnreadCalls> UnreadCalls::Reflection(const std::string& address, int count) {
  return std::unique_ptr<UnreadCalls>(new UnreadCalls(address, kReflectionMethod, nullptr, count));
}

UnreadCalls::UnreadCalls(const std::string& address, const std::string& method,
                         const google::protobuf::Message* request, int count)
    : stub_(ConnectWithSmallWindows(address)), calls_(count) {
  void* tag = nullptr;
  bool ok = false;
  for (Call& call : calls_) {
    call.stream = stub_.PrepareCall(&call.context, method, &queue_);
    call.stream->StartCall(&call);
    queue_.Next(&tag, &ok);
    if (request == nullptr) continue;
    const grpc::Slice bytes(request->SerializeAsString());
    call.stream->WriteLast(grpc::ByteBuffer(&bytes, 1), {}, &call);
    queue_.Next(&tag, &ok);
  }
}

int UnreadCalls::CountAnswers() {
  std::vector<grpc::ByteBuffer> answers(calls_.size());
  for (size_t i = 0; i < calls_.size(); ++i) calls_[i].stream->Read(&answers[i], &answers[i]);
  int answered = 0;
  for (size_t i = 0; i < calls_.size(); ++i) {
    void* tag = nullptr;
    bool ok = false;
    queue_.Next(&tag, &ok);
    static_cast<grpc::ByteBuffer*>(tag)->Clear();
    answered += ok ? 1 : 0;
  }
  return answered;
}

UnreadCalls::~UnreadCalls() {
  for (Call& call : calls_) call.context.TryCancel();
  calls_.clear();
  queue_.Shutdown();
  void* tag = nullptr;
  for (bool ok = false; queue_.Next(&tag, &ok);) {
  }
}

}  // namespace banditd
