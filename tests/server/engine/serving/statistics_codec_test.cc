#include "server/engine/serving/statistics_codec.h"

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "server/engine/definition/records.pb.h"
#include "tests/support/counting.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

std::string BytesOf(const std::string& text) {
  stored::Statistics message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message.SerializeAsString();
}

std::string TextOf(const std::string& bytes) {
  stored::Statistics message;
  EXPECT_TRUE(message.ParseFromString(bytes));
  std::string text;
  EXPECT_TRUE(google::protobuf::TextFormat::PrintToString(message, &text));
  return text;
}

// Even seeds have clicks and odd ones have real rewards, which are stored differently.
Statistics RandomStatistics(int seed) {
  Random random(seed);
  const auto below = [&](int end) { return static_cast<int>(UniformIndex(random, end)); };
  Statistics statistics;
  for (int64_t* count :
       {&statistics.running_decisions, &statistics.other_decisions, &statistics.expired_rewards,
        &statistics.skipped_names, &statistics.as_of}) {
    *count = static_cast<int64_t>(random() >> 16);
  }
  statistics.evidence.round = 1 + below(1000);
  for (int events = below(150); events > 0; --events) {
    const int arm = below(6) * 1000;
    const double reward = seed % 2 == 0 ? 1 : std::ldexp(Uniform(random) - 0.3, below(70));
    const Millis time = 20'000 * kDay + below(10'000'000);
    CountSums(statistics, time, arm, {below(1000), 1, reward, reward * reward}, below(4) > 0);
    ++statistics.delays[arm][below(60)];
    statistics.evidence.shown[{arm, below(6)}] += {Uniform(random), Uniform(random)};
    statistics.evidence.bets[{arm, below(6)}].log_wealth[below(6)] += Uniform(random) - 0.5;
    const std::vector<uint16_t> context{0, static_cast<uint16_t>(1 + below(3)),
                                        static_cast<uint16_t>(4 + below(seed % 5 == 0 ? 200 : 16))};
    const ArmShares rivals{ArmShare::Of(below(6), Uniform(random))};
    const ArmShares peers{ArmShare::Of(arm, 0.5), ArmShare::Of(below(6), 0.5)};
    const Trial trial{time, arm, context, rivals, peers};
    statistics.Learn(trial, {1, 1, reward, reward * reward});
    statistics.Expose(trial, /*confirmed=*/seed % 3 == 0);
    statistics.largest.Add(trial, reward);
    statistics.losses += std::max(0.0, -reward);
    for (ArmSums* sums : {&statistics.unlearned, &statistics.repeats, &statistics.retracted,
                          &statistics.Of(2).learned})
      (*sums)[arm] += {below(9), 1, reward};
    statistics.lift[below(2) == 1] += LiftSums::Of(0.3, true, reward, time, 1);
    statistics.delivery.Add(arm, 1 + below(5),
                            {.decisions = 1, .bids = Uniform(random), .spend = reward});
    statistics.delivery.AddRecent(arm, 1 + below(2), time, {.rewards = 1});
    statistics.delivery.AddRequests(time, below(99));
    statistics.delivery.accounts[{random(), below(3)}] += {Uniform(random), 2, time};
    statistics.Coarsen();
    statistics.context.samples[below(3)].Add(Uniform(random));
  }
  return statistics;
}

TEST(StatisticsCodec, RandomStatisticsSurviveARoundTrip) {
  for (int seed = 0; seed < 100; ++seed) {
    const Statistics statistics = RandomStatistics(seed);
    EXPECT_TRUE(Must(DecodeStatistics(EncodeStatistics(statistics))) == statistics) << seed;
  }
}

TEST(StatisticsCodec, EmptyStatisticsTakeNoBytes) {
  EXPECT_EQ(EncodeStatistics({}), "");
  EXPECT_TRUE(Must(DecodeStatistics("")) == Statistics());
}

// A round trip would miss a mistake that both directions share, so the message is written out from
// the comments in records.proto.
TEST(StatisticsCodec, BothDirectionsAgreeWithTheDocumentedMessage) {
  Statistics statistics{.running_decisions = 30,
                        .other_decisions = 4,
                        .expired_rewards = 5,
                        .skipped_names = 6,
                        .as_of = 1007};
  statistics.learned[2] = {10, 3, 3, 3};
  statistics.learned[7] = {20, 1, 1, 1};
  statistics.raw_only[1] = {4, 2, 2.5, 4.25};
  PeriodSums& period = statistics.history.At(1000, 1007);
  period.arms[2] = {10, 3, 3, 0};
  period.targeted[2] = {6, 2, 2, 0};
  period.pairs[kNoArm][7] = {.even = 0.25, .shared = 1};
  period.pairs[2][7] = {.exposure = 1.5, .contested = 0.75, .even = 1, .shared = 2};
  statistics.shared_requests.values = {0, 0, 6};
  statistics.losses = 0.5;
  statistics.largest.rewards = {{9.5, 1003, 2, {0, 3}, {{7, 1}}, {{2, 16}}}};
  statistics.hours[9][7] = {20, 1, -0.5, 0};
  statistics.delays[2][0] = 3;
  statistics.delays[7][11] = 1;
  statistics.evidence.round = 900;
  statistics.evidence.bets[{2, 7}] = {{1, 2, 3, 4, 5, -6}};
  statistics.evidence.shown[{2, 7}] = {.exposure = 4.5, .surprise = 3.5};
  statistics.context.history.At(1000, 1007).arms[2] = {.pairs = {{10, 0, 0, 4, 0, 4}},
                                                       .rewards = {{3, 0, 0.5}}};
  statistics.context.history.At(1000, 1007).arms[2].Count(std::vector<uint16_t>{0, 1, 100});
  statistics.context.history.At(1000, 1007).arms[2].Count(std::vector<uint16_t>{0, 99});
  statistics.context.samples[1].values = {18.5, -2};

  const std::string bytes = BytesOf(R"(
      running_decisions: 30 other_decisions: 4 expired_rewards: 5 skipped_names: 6 as_of: 1007
      learned { arm_steps: [2, 5] selections: [10, 20] rewards: [3, 1] squares: [3, 1] }
      raw_only { arm_steps: 1 selections: 4 rewards: 2 sums: 2.5 squares: 4.25 }
      periods {
        first: 1000 length: 7
        arms { arm_steps: 2 selections: 10 rewards: 3 }
        targeted { arm_steps: 2 selections: 6 rewards: 2 }
        pairs { served: -1 others: 7 contested: 0 even: 0.25 shared: 1 }
        pairs { served: 2 others: 7 exposure: 1.5 contested: 0.75 even: 1 shared: 2 }
      }
      shared_requests { steps: 2 counts: 6 }
      losses: 0.5
      largest { value: 9.5 time: 1003 arm: 2 context: [0, 3] rivals: 0x70001 peers: 0x20010 }
      hours { key: 9 value { arm_steps: 7 selections: 20 rewards: 1 sums: -0.5 } }
      arm_delays { arm: 2 delays { buckets: 0 counts: 3 } }
      arm_delays { arm: 7 delays { buckets: 11 counts: 1 } }
      evidence {
        round: 900
        bets { arm: 2 rival: 7 log_wealth: [1, 2, 3, 4, 5, -6] }
        shown { arm: 2 other: 7 exposure: 4.5 surprise: 3.5 }
      }
      context {
        periods {
          first: 1000 length: 7
          arms {
            arm: 2
            pairs { steps: [0, 3, 2] counts: [10, 4, 4] }
            rewards { steps: [0, 2] values: [3, 0.5] }
            listed: [0, 1, 99, 0, 99]
          }
        }
        samples { feature: 1 values: [18.5, -2] }
      })");
  EXPECT_EQ(TextOf(EncodeStatistics(statistics)), TextOf(bytes));
  EXPECT_TRUE(Must(DecodeStatistics(bytes)) == statistics);
}

// Arm 2 has three quarters of the clicks, and arm 5 has only explicit zeros.
Statistics DecodeFormat1(const std::string& more) {
  return Must(DecodeStatistics(BytesOf(R"(
      learned { arm_steps: [2, 3, 2] selections: [90, 90, 90] rewards: [9, 50, 3]
                sums: [9, 0, 3] squares: [9, 0, 3] }
      delays { buckets: [0, 11] counts: [8, 4] })" +
                                       more)));
}

TEST(StatisticsCodec, SharedDelaysOfFormat1AreDividedByRewards) {
  SumMap<int, Delays> expected;
  expected[2][0] = 6;
  expected[2][11] = 3;
  expected[7][0] = 2;
  expected[7][11] = 1;
  EXPECT_EQ(DecodeFormat1("").delays, expected);
  // An evidence round that began late has only some of the delays.
  EXPECT_EQ(DecodeFormat1("evidence { delays { arm: 7 delays { buckets: 11 counts: 3 } } }").delays,
            expected);
}

TEST(StatisticsCodec, CompleteEvidenceDelaysOfFormat1AreKept) {
  SumMap<int, Delays> expected;
  expected[2][0] = 8;
  expected[2][11] = 1;
  expected[7][11] = 3;
  const Statistics statistics = DecodeFormat1(R"(
      evidence {
        delays { arm: 2 delays { buckets: [0, 11] counts: [8, 1] } }
        delays { arm: 7 delays { buckets: 11 counts: 3 } }
      })");
  EXPECT_EQ(statistics.delays, expected);
}

TEST(StatisticsCodec, ContextSumsOfFormat1BecomeTheOldestPeriod) {
  const Statistics statistics = DecodeFormat1(R"(
      context {
        arms { arm: 2 pairs { steps: [0, 2] counts: [10, 4] } rewards { steps: 0 values: 0.5 } }
      })");
  ContextSums expected;
  expected.history.At(0, 0).arms[2] = {.pairs = {{10, 0, 4}}, .rewards = {{0.5}}};
  EXPECT_TRUE(statistics.context == expected);
  EXPECT_TRUE(Must(DecodeStatistics(EncodeStatistics(statistics))) == statistics);
}

auto IsDamaged() { return FailsWith(absl::StatusCode::kDataLoss, "damaged statistics"); }

TEST(StatisticsCodec, ACutInsideAFieldIsRefused) {
  const std::string bytes =
      BytesOf("learned { arm_steps: [2, 5] selections: [10, 20] rewards: [3, 1] }");
  for (size_t size = 1; size < bytes.size(); ++size) {
    EXPECT_THAT(DecodeStatistics(bytes.substr(0, size)).status(), IsDamaged()) << size;
  }
}

TEST(StatisticsCodec, AnArmOrDimensionThatTheExperimentLacksIsRefused) {
  const std::string bytes = BytesOf("context { arms { arm: 2 listed: [0, 5] } }");
  EXPECT_TRUE(DecodeStatistics(bytes, {.arms = 3, .dimensions = 6}).ok());
  EXPECT_THAT(DecodeStatistics(bytes, {.arms = 2, .dimensions = 6}).status(), IsDamaged());
  EXPECT_THAT(DecodeStatistics(bytes, {.arms = 3, .dimensions = 5}).status(), IsDamaged());
  // Format 1 can hold these after a restore.
  EXPECT_TRUE(
      DecodeStatistics(BytesOf("evidence { bets { rival: 2 log_wealth: [1, 2, 3, 4, 5, 6] } }"),
                       {.arms = 2})
          .ok());
}

struct Damage {
  const char* name;
  const char* text;
};

class DamagedStatistics : public testing::TestWithParam<Damage> {};

TEST_P(DamagedStatistics, AreRefused) {
  EXPECT_THAT(DecodeStatistics(BytesOf(GetParam().text)).status(), IsDamaged());
}

constexpr Damage kDamages[] = {
    {"MissingSelections", "learned { arm_steps: 0 rewards: 1 }"},
    {"MissingRewards", "raw_only { arm_steps: 0 selections: 1 }"},
    {"ExtraSums", "learned { arm_steps: 0 selections: 1 rewards: 1 sums: [1, 2] }"},
    {"ExtraSquares", "learned { arm_steps: 0 selections: 1 rewards: 1 squares: [1, 2] }"},
    {"NegativeArmStep", "learned { arm_steps: -1 selections: 1 rewards: 1 }"},
    {"ArmOverflow", "learned { arm_steps: [2147483647, 1] selections: [1, 1] rewards: [1, 1] }"},
    {"DamagedPeriod", "periods { arms { arm_steps: 0 } }"},
    {"DamagedHour", "hours { key: 1 value { arm_steps: 0 } }"},
    {"ExtraDelayCounts", "delays { buckets: 1 counts: [1, 2] }"},
    {"DamagedEvidenceDelays", "delays {} evidence { delays { delays { counts: 1 } } }"},
    {"DamagedArmDelays", "arm_delays { delays { counts: 1 } }"},
    {"DamagedTargetedSums", "periods { targeted { arm_steps: 0 } }"},
    {"MissingPairSums", "periods { pairs { others: 1 contested: 1 even: 1 } }"},
    {"ExtraPairExposure", "periods { pairs { exposure: 1 } }"},
    {"DamagedSharedRequests", "shared_requests { steps: 1 }"},
    {"DamagedContextPeriod", "context { periods { arms { pairs { steps: 1 } } } }"},
    {"TooFewBets", "evidence { bets { log_wealth: [1, 2] } }"},
    {"TooManyBets", "evidence { bets { log_wealth: [1, 2, 3, 4, 5, 6, 7] } }"},
    {"MissingVectorValue", "context { arms { pairs { steps: [0, 1] counts: 1 } } }"},
    {"NegativeVectorStep", "context { arms { rewards { steps: [2, -1] counts: [1, 1] } } }"},
    {"NegativeCount", "learned { arm_steps: 0 selections: -1 rewards: 1 }"},
    {"SumIsNan", "learned { arm_steps: 0 selections: 1 rewards: 1 sums: nan }"},
    {"UnknownDelayBucket", "arm_delays { delays { buckets: 60 counts: 1 } }"},
    {"NegativeArmOfDelays", "arm_delays { arm: -1 }"},
    {"NegativeRival", "periods { pairs { others: -1 contested: 1 even: 1 shared: 1 } }"},
    {"BackwardPeriod", "periods { first: 5 length: -1 }"},
    {"NegativeArmOfLargeReward", "largest { arm: -1 }"},
    {"ListWithoutIntercept", "context { arms { listed: [1, 2] } }"},
    {"ListBeyondTheDimensions", "context { arms { listed: [0, 2000, 1] } }"},
    {"OversizedVector", "context { arms { pairs { steps: 4000001 counts: 1 } } }"},
};

INSTANTIATE_TEST_SUITE_P(, DamagedStatistics, testing::ValuesIn(kDamages),
                         [](const auto& damage) { return damage.param.name; });

}  // namespace
}  // namespace banditd
