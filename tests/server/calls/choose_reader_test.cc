#include "server/calls/choose_reader.h"

#include <map>
#include <tuple>

#include "server/base/random.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

// What a request means. The last entry for a key counts.
auto MeaningOf(const ChooseRequest& request) {
  std::map<absl::string_view, uint64_t> bids;
  for (const auto& [arm, value] : request.bids) bids[arm] = std::bit_cast<uint64_t>(value);
  std::map<absl::string_view, std::tuple<int, uint64_t, absl::string_view>> context;
  for (const auto& [name, kind, number, category] : request.context)
    context[name] = {kind, std::bit_cast<uint64_t>(number), category};
  return std::tuple(request.experiment, request.slots, request.has_eligible,
                    std::vector(request.eligible.begin(), request.eligible.end()), bids, context,
                    request.baseline, request.preview, request.visitor);
}

// Returns whether the bytes were read in place, and checks that against protobuf's parser.
bool ReadsAsProtobufDoes(const std::string& bytes) {
  ChooseRequests read;
  if (!ReadChooseRequests(bytes, /*is_batch=*/true, read)) {
    EXPECT_THAT(read.all(), testing::IsEmpty());
    return false;
  }
  v1::BatchChooseArmRequest batch;
  EXPECT_TRUE(batch.ParseFromString(bytes));
  EXPECT_EQ(std::ssize(read.all()), batch.requests_size());
  for (int i = 0; i < std::min<int64_t>(batch.requests_size(), std::ssize(read.all())); ++i)
    EXPECT_EQ(MeaningOf(read.all()[i]), MeaningOf(ChooseRequests(batch.requests(i)).all()[0]));
  return true;
}

v1::BatchChooseArmRequest BatchWithEveryField() {
  auto batch = Yaml<v1::BatchChooseArmRequest>(R"(requests:
    - {experiment: e, eligible: {arms: [A, Größe, ""]}, slots: 3, visitor: v}
    - {eligible: {}, bids: [{key: A, value: 0.4}, {key: "", value: 0}], baseline: B, slots: -1}
    - {}
    - {preview: A})");
  batch.mutable_requests(0)->mutable_eligible()->add_arms(std::string(200, 'x'));
  auto& context = *batch.mutable_requests(3)->mutable_context();
  context["age"].set_number_value(41.5);
  context["device"].set_string_value("phone");
  context["null"].set_null_value(google::protobuf::NULL_VALUE);
  context["unset"];
  return batch;
}

TEST(ChooseReader, ReadsEveryField) {
  EXPECT_EQ(v1::ChooseArmRequest::descriptor()->field_count(), 8) << "read the new field too";
  EXPECT_TRUE(ReadsAsProtobufDoes(BatchWithEveryField().SerializeAsString()));
}

TEST(ChooseReader, LeavesTheRestToProtobuf) {
  v1::BatchChooseArmRequest batch = BatchWithEveryField();
  EXPECT_FALSE(ReadsAsProtobufDoes(batch.SerializeAsString() + "\x10\x01"));
  (*batch.mutable_requests(0)->mutable_context())["flag"].set_bool_value(true);
  EXPECT_FALSE(ReadsAsProtobufDoes(batch.SerializeAsString()));
  EXPECT_FALSE(ReadsAsProtobufDoes("\n\3\n\1\xff"));

  v1::ChooseArmRequest request;
  (*request.mutable_context())["age"].set_number_value(41.5);
  ChooseRequests twice;
  EXPECT_FALSE(ReadChooseRequests(request.SerializeAsString() + request.SerializeAsString(),
                                  /*is_batch=*/false, twice));

  batch.Clear();
  while (batch.requests_size() < 4096) batch.add_requests();
  EXPECT_TRUE(ReadsAsProtobufDoes(batch.SerializeAsString()));
  batch.add_requests();
  EXPECT_FALSE(ReadsAsProtobufDoes(batch.SerializeAsString()));
}

TEST(ChooseReader, AgreesWithProtobufOnChangedBytes) {
  const std::string sound = BatchWithEveryField().SerializeAsString();
  Random random(1);
  int accepted = 0;
  constexpr int kTries = 5000;
  for (int i = 0; i < kTries; ++i) {
    std::string bytes = sound;
    bytes[UniformIndex(random, bytes.size())] = static_cast<char>(UniformIndex(random, 256));
    if (i % 10 == 0) bytes.resize(UniformIndex(random, bytes.size()));
    accepted += ReadsAsProtobufDoes(bytes) ? 1 : 0;
  }
  EXPECT_THAT(accepted, testing::AllOf(testing::Gt(kTries / 10), testing::Lt(kTries * 9 / 10)));
}

}  // namespace
}  // namespace banditd
