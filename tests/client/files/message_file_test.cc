#include "client/files/message_file.h"

#include "client/sim/arms_csv.h"
#include "tests/support/scenarios.h"

namespace banditd {
namespace {

absl::Status Parse(const std::string& text) {
  v1::Experiment experiment;
  return ParseMessage(text, experiment);
}

TEST(MessageFile, SpellingsGiveTheSameExperiment) {
  const std::string json = ToJson(Yaml<v1::Experiment>(R"({"name": "007", "arms": [{"name": "no"}],
      "reward": {"kind": "SCORE", "window": "129600s"},
      "policy": {"epsilonGreedy": {"linear": {"end": 0.005, "decisions": "100000"}}}})"),
                                  true);
  for (const std::string& text : std::vector<std::string>{
           json,
           "name: 007\narms: [no]\nreward: {kind: score, window: 36h}\npolicy: {epsilon_greedy: "
           "{linear: {end: 5e-3, decisions: 1e5}}}",
           "\xEF\xBB\xBF# Title\r\n---\r\nName: '007'\r\n\r\nARMS:\r\n- no\r\nreward: {Kind: "
           "Score, window: 1d12h}\r\n"
           "policy: {epsilon-greedy: {linear: {end: 0.5%, decisions: "
           "100_000}}}\r\nstopping:\r\n---\r\n"}) {
    EXPECT_EQ(ToJson(Yaml<v1::Experiment>(text), true), json) << text;
  }
}

TEST(MessageFile, ReadsOldLineEndsAndEscapedEmoji) {
  EXPECT_EQ(Yaml<v1::Arm>("name: A\rpayload: b\r").payload(), "b");
  EXPECT_EQ(Yaml<v1::Arm>(R"({"payload": "\ud83d\ude00 \\ud83d\\ude00"})").payload(),
            "\U0001F600 \\ud83d\\ude00");
}

TEST(MessageFile, ATimeMayHaveASpaceAndNeedsItsZone) {
  EXPECT_EQ(Yaml<v1::Arm>("start_time: 1970-01-01 02:00:00+01:00").start_time().seconds(), 3600);
  EXPECT_THAT(Parse("arms: [{start_time: 2027-03-01 00:00:00}]"),
              IsInvalid("is not a time with its zone"));
}

TEST(MessageFile, AnErrorNamesTheLineAndTheKey) {
  EXPECT_THAT(Parse("name: e\npolicy:\n  epsilon_greedy: {constnat: 1}"),
              IsInvalid("line 3: policy.epsilon_greedy: unknown key \"constnat\""));
  EXPECT_THAT(Parse("name: e\nname: f"), IsInvalid("line 2: name: is given twice"));
  EXPECT_THAT(Parse("policy: {thompson: {}, epsilon_greedy: {}}"),
              IsInvalid("cannot be given beside thompson"));
  EXPECT_THAT(Parse("reward: {window: 600}"),
              IsInvalid("reward.window: \"600\" is not a duration"));
  EXPECT_THAT(Parse("reward:\n  max: 0,5"), IsInvalid("\"0,5\" is not a number"));
  EXPECT_THAT(Parse("reward: {kind: clicks}"), IsInvalid("not one of CLICK, REVENUE, SCORE"));
  EXPECT_THAT(Parse("arms: A, B"), IsInvalid("needs a list"));
  EXPECT_THAT(Parse("name: caf\xE9"), IsInvalid("UTF-8"));
  EXPECT_THAT(Parse("name: e\n---\nname: f"), IsInvalid("keep one in each file"));
  EXPECT_THAT(Parse("name: [e"), IsInvalid("not valid YAML"));
  EXPECT_THAT(Parse("# nothing"), IsInvalid("is empty"));
}

TEST(ArmsCsv, SpreadsheetFormsGiveTheSameRates) {
  for (const char* text :
       {"arm,impressions,clicks\n\"A, B\",1000,4\n",
        "\xEF\xBB\xBFMarch report\r\n\r\nClicks;Arm; Impressions ;\r\n;;\r\n4;A, B;1000;\r\n",
        "arm\timpressions\tclicks\rA, B\t1000.0\t4"}) {
    const ArmSet arms = Must(ParseArmsCsv(text)).at(0);
    ASSERT_EQ(arms.size(), 1U);
    EXPECT_EQ(arms[0].name(), "A, B");
    EXPECT_EQ(arms[0].ctr(), 0.0045);
  }
  EXPECT_EQ(
      Must(ParseArmsCsv("test_id,arm,impressions,clicks\n1,A,9,1\n2,A,9,1\n1,B,9,1")).at(0).size(),
      2U);
}

TEST(ArmsCsv, WhatIsAmbiguousIsRefused) {
  EXPECT_THAT(ParseArmsCsv("arm;impressions;clicks\nA;12.000;4"), IsInvalid("line 2: impressions"));
  EXPECT_THAT(ParseArmsCsv("arm,impressions,clicks\nA,12,000,4"), IsInvalid("more cells"));
  EXPECT_THAT(ParseArmsCsv("arm,impressions,clicks\nA,9,4\nTotal,9,4"), IsInvalid("totals"));
  EXPECT_THAT(ParseArmsCsv("name,views\nA,9"), IsInvalid("no header"));
}

TEST(Scenario, AnErrorNamesTheField) {
  const auto resolve = [](const std::string& yaml) {
    return Scenario::From(Yaml<sim::Scenario>(yaml), "");
  };
  EXPECT_THAT(resolve("decisions: 5"), IsInvalid("world: needs exactly one"));
  EXPECT_THAT(resolve("world: {arms: [{name: A, ctr: 5}]}"), IsInvalid("world.arms[0].ctr"));
  EXPECT_THAT(resolve("world: {arms: [{name: A, ctr: 1}], changes: [{arm: Z, ctr: 0}]}"),
              IsInvalid("\"Z\" is not an arm"));
  EXPECT_THAT(resolve("{world: {arms: [{name: A, ctr: 1}]}, experiment: {arms: [B]}}"),
              IsInvalid("differ from the world's"));
}

TEST(MessageFile, AFileOfTooManyValuesIsRefusedBeforeItIsLoaded) {
  const auto parse = [](const std::string& start, const std::string& item, int count) {
    std::string text = start;
    for (int i = 0; i < count; ++i) text += item;
    v1::Experiment experiment;
    return ParseMessage(text, experiment);
  };
  EXPECT_THAT(parse("arms: [", "a,", 8'000'000), IsInvalid("1,000,000 commas"));
  EXPECT_THAT(parse("arms:\n", "- a\n", 400'000), IsInvalid("400,000 keys and values"));
}

}  // namespace
}  // namespace banditd
