#include "client/files/message_file.h"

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

TEST(MessageFile, AQuoteThatIsNeverClosedIsRefused) {
  v1::Experiment experiment;
  for (const std::string quote : {"\"", "'"}) {
    for (const char* end : {"", "\n"}) {
      EXPECT_THAT(
          ParseMessage("arms:\n- name: A\n  url: " + quote + "x\n- name: B" + end, experiment),
          IsInvalid("line 3: has a quote"));
    }
  }
  EXPECT_EQ(Yaml<v1::Arm>("payload: |\n  a\n  \"b\n").payload(), "a\n\"b\n");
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
