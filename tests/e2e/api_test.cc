// The gRPC API of a real server process.
#include <csignal>

#include "absl/strings/str_split.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "tests/support/reports.h"
#include "tests/support/server.h"

namespace banditd {
namespace {

using Allocator = v1::Allocator::Stub;

class Api : public testing::Test {
 protected:
  Api() { client.Create("{name: e, arms: [{name: A, payload: model-a}]}"); }

  TempDir folder;
  Words flags{"--data", folder / "data", "--log-format", "json"};
  Server server{flags};
  PlainClient client{{server.address()}};
};

TEST_F(Api, OneBadItemFailsNoOther) {
  auto chooses = Yaml<v1::BatchChooseArmRequest>(
      "requests: [{experiment: e}, {experiment: nope}, {experiment: e}, {experiment: e}]");
  (*chooses.mutable_requests(2)->mutable_bids())["A"] = -1;
  const auto chosen = Must(client.Call(&Allocator::BatchChooseArm, chooses));
  EXPECT_EQ(chosen.responses(0).payload(), "model-a");
  EXPECT_EQ(chosen.responses(1).error().code(), grpc::NOT_FOUND);
  EXPECT_THAT(chosen.responses(2).error().message(), HasSubstr("bids[\"A\"]: is -1"));
  EXPECT_FALSE(chosen.responses(3).has_error());

  v1::BatchRecordRewardRequest rewards;
  for (const int i : {0, 1, 0, 3})
    rewards.add_requests()->set_decision_id(chosen.responses(i).decision_id());
  rewards.mutable_requests(3)->set_reward(0.5);
  const auto recorded = Must(client.Call(&Allocator::BatchRecordReward, rewards));
  EXPECT_EQ(recorded.responses(0).outcome(), v1::APPLIED);
  EXPECT_EQ(recorded.responses(1).error().code(), grpc::INVALID_ARGUMENT);
  EXPECT_EQ(recorded.responses(2).outcome(), v1::DUPLICATE);
  EXPECT_THAT(recorded.responses(3).error().message(), HasSubstr("a CLICK is 0 or 1"));
  EXPECT_EQ(TotalOf(Must(client.Report())), (Sums{2, 1, 1}));
}

TEST_F(Api, ABatchHoldsFromNoneTo4096) {
  EXPECT_EQ(Must(client.Call(&Allocator::BatchRecordReward, {})).responses_size(), 0);
  v1::BatchChooseArmRequest batch;
  while (batch.requests_size() < 4096) batch.add_requests()->set_experiment("e");
  EXPECT_EQ(Must(client.Call(&Allocator::BatchChooseArm, batch)).responses_size(), 4096);
  batch.add_requests();
  EXPECT_THAT(client.Call(&Allocator::BatchChooseArm, batch), IsInvalid("the limit is 4,096"));
  EXPECT_THAT(client.Choose("nope"), FailsWith(absl::StatusCode::kNotFound, "\"nope\""));
}

TEST_F(Api, ASecondServerIsRefusedTheFolderAndThePort) {
  const Finished same_folder = RunCommand(Words{BANDITD, "--listen", "127.0.0.1:0"} + flags);
  EXPECT_EQ(same_folder.code, 1);
  EXPECT_THAT(same_folder.err, HasSubstr("another banditd"));
  const Finished same_port =
      RunCommand({BANDITD, "--listen", server.address(), "--data", folder / "other"});
  EXPECT_EQ(same_port.code, 1);
  EXPECT_THAT(same_port.err, HasSubstr("cannot listen"));
}

TEST_F(Api, TheLogIsJsonAndSaysNothingOfRequests) {
  const std::string before = server.process().err();
  Must(client.Reward(Must(client.Choose()).decision_id()));
  EXPECT_FALSE(client.Reward("forged").ok());
  EXPECT_EQ(server.process().err(), before);
  for (const absl::string_view line : absl::StrSplit(before, '\n', absl::SkipEmpty())) {
    google::protobuf::Struct fields;
    EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(std::string(line), &fields).ok())
        << line;
    EXPECT_TRUE(fields.fields().contains("message"));
  }
}

TEST_F(Api, ABackupOfALiveServerServesItsPendingIds) {
  const std::string id = Must(client.Choose()).decision_id();
  MustRun({BANDITD, "backup", "--data", folder / "data", "--to", folder / "copy"});
  const Server copy({"--data", folder / "copy"});
  EXPECT_EQ(Must(PlainClient({copy.address()}).Reward(id)), v1::APPLIED);
  EXPECT_THAT(RunCommand({BANDITD, "backup", "--data", folder / "typo", "--to", folder / "x"}).err,
              HasSubstr("holds no banditd store"));
}

#ifdef GRPCURL
TEST_F(Api, GrpcurlNeedsNoProtoFile) {
  const auto call = [&](const Words& before, const Words& after) {
    return MustRun(Words{GRPCURL, "-plaintext"} + before + Words{server.address()} + after);
  };
  EXPECT_THAT(call({}, {"list"}), HasSubstr("bandit.v1.Experiments"));
  EXPECT_THAT(call({"-d", R"({"experiment": "e"})"}, {"bandit.v1.Allocator/ChooseArm"}),
              HasSubstr("model-a"));
  EXPECT_THAT(call({}, {"grpc.health.v1.Health/Check"}), HasSubstr("\"SERVING\""));
}
#endif

TEST(Shutdown, HealthTurnsFirstAndNothingIsLost) {
  const TempDir folder;
  std::string id;
  {
    Server server({"--data", folder / "data", "--drain", "4"});
    const PlainClient client({server.address()});
    client.Create("{name: e, arms: [A]}");
    EXPECT_TRUE(Must(IsServing(server.address())));
    id = Must(client.Choose()).decision_id();
    server.process().Signal(SIGTERM);
    EXPECT_TRUE(Eventually([&] { return !Must(IsServing(server.address())); }));
    EXPECT_EQ(server.process().Wait(), 0);
  }
  const Server server({"--data", folder / "data"});
  const PlainClient client({server.address()});
  EXPECT_EQ(Must(client.Reward(id)), v1::APPLIED);
  EXPECT_EQ(TotalOf(Must(client.Report())), (Sums{1, 1, 1}));
}

}  // namespace
}  // namespace banditd
