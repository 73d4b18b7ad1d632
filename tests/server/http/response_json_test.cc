#include "server/http/response_json.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>

#include <cmath>

#include "bandit/v1/allocator.pb.h"
#include "bandit/v1/experiment.pb.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

void ExpectSameAsProtobufs(const google::protobuf::Message& message) {
  google::protobuf::Struct ours;
  google::protobuf::Struct theirs;
  ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(ResponseJson(message), &ours).ok());
  ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(ToJson(message, false), &theirs).ok());
  EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(ours, theirs))
      << ResponseJson(message) << ToJson(message, false);
}

TEST(ResponseJson, SaysWhatProtobufsPrinterSays) {
  auto batch = Yaml<v1::BatchChooseArmResponse>(
      R"(responses: [{}, {error: {code: 5, message: "\"é\"\n\\"}}, {slots: [{arm: "<A>", reason: EXPLORE}]}])");
  Random random(1);
  for (int i = 0; i < 1000; ++i)
    batch.add_responses()->set_probability(std::pow(Uniform(random), i % 30));
  ExpectSameAsProtobufs(batch);
  batch.add_responses()->set_probability(NAN);
  ExpectSameAsProtobufs(batch);
  ExpectSameAsProtobufs(Yaml<v1::RecordRewardResponse>("outcome: APPLIED"));
  ExpectSameAsProtobufs(Yaml<v1::Experiment>("{name: e, arms: [A], reward: {window: 1h}}"));
}

}  // namespace
}  // namespace banditd
