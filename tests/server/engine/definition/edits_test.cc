#include "server/engine/definition/edits.h"

#include "absl/strings/str_cat.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

constexpr const char* kDecay =
    "policy: {epsilon_greedy: {decay: {max_metric: 0.01, practical_difference: 0.001}}}";

absl::StatusOr<DefinitionPtr> With(const std::string& settings) {
  return Create(Yaml<v1::Experiment>("{name: e, arms: [A, B], " + settings + "}"), 1, 0);
}

absl::StatusOr<DefinitionPtr> Edit(const DefinitionPtr& current, const std::string& yaml,
                                   int64_t n = 0) {
  const auto request = Yaml<v1::Experiment>(yaml);
  return Update(*current, request, {}, {.now = 5, .n = n});
}

TEST(Create, FillsInDefaults) {
  const DefinitionPtr definition = Must(With(""));
  EXPECT_TRUE(definition->experiment().policy().has_thompson());
  EXPECT_EQ(definition->experiment().reward().kind(), v1::Reward::CLICK);
  EXPECT_EQ(definition->window(), kDay);
}

TEST(Create, TheEvidenceRuleAcceptsConfirmedImpressions) {
  EXPECT_TRUE(With("stopping: evidence, reward: {confirm_impressions: true}").ok());
}

TEST(Create, NamesTheFieldAtFault) {
  for (const auto& [settings, words] : std::vector<std::pair<std::string, std::string>>{
           {"policy: {epsilon_greedy: {constant: 1.5}}",
            "policy.epsilon_greedy.constant.epsilon: is 1.5"},
           {"policy: epsilon_greedy", "has no schedule"},
           {"policy: {epsilon_greedy: {steps: [{after: 5, epsilon: 1}]}}",
            "must begin with after: 0"},
           {"policy: {thompson: {min_share: 0.6}}", "min_share: is 0.6"},
           {"reward: {window: 31d}", "reward.window"},
           {"reward: {max: 5}", "a CLICK is 0 or 1"},
           {"reward: {kind: SCORE, min: 5, max: 1}", "reward.max"},
           {"stopping: {epsilon_below: 0.01}", "can never fire"},
           {"stopping: {epsilon_below: 0.01}, policy: {epsilon_greedy: {constant: 0.1}}",
            "can never fire"},
           {"stopping: {epsilon_below: 0.5}, policy: {epsilon_greedy: {constant: 0.1}}",
            "would fire at once"},
           {"stopping: {min_duration: 1h}", "needs a rule"},
           {"stopping: evidence, reward: {kind: SCORE}", "needs reward.kind CLICK"},
           {"reward: {cap: 5}", "reward.cap: a CLICK is 0 or 1"},
           {"reward: {kind: REVENUE, cap: 0}", "reward.cap: is 0"},
           {"reward: {kind: SCORE, cap: -1}", "reward.cap: is -1"}}) {
    EXPECT_THAT(With(settings), IsInvalid(words)) << settings;
  }
  EXPECT_THAT(Create(Yaml<v1::Experiment>("{name: e, arms: [A, B, B]}"), 1, 0),
              IsInvalid("arms[2].name: \"B\" is already used by arms[1]"));
  EXPECT_THAT(Create(Yaml<v1::Experiment>("{name: a b, arms: [A]}"), 1, 0),
              IsInvalid("name: \"a b\""));
}

TEST(Create, KeepsToTheLimits) {
  const auto with_arms = [](int count, size_t payload, const std::string& more = "") {
    auto experiment = Yaml<v1::Experiment>("{name: e, " + more + "}");
    for (int i = 0; i < count; ++i) {
      v1::Arm& arm = *experiment.add_arms();
      arm.set_name(absl::StrCat(i));
      arm.set_payload(std::string(payload, 'x'));
    }
    return Create(experiment, 1, 0).status();
  };
  EXPECT_TRUE(with_arms(10'000, 0).ok());
  EXPECT_THAT(with_arms(10'001, 0), IsInvalid("the limit is 10,000"));
  EXPECT_TRUE(with_arms(1, 65'536).ok());
  EXPECT_THAT(with_arms(1, 65'537), IsInvalid("64 KiB"));
  EXPECT_THAT(with_arms(64, 65'536), IsInvalid("4 MiB"));
  EXPECT_TRUE(with_arms(16, 0, "stopping: evidence").ok());
  EXPECT_THAT(with_arms(17, 0, "stopping: evidence"), IsInvalid("2 to 16"));
}

TEST(Update, ArmsKeepTheirNumbersAndThoseLeftOutRetire) {
  const DefinitionPtr next = Must(Edit(Must(With("")), "arms: [C, B]"));
  EXPECT_EQ(next->FindActive("B"), 1);
  EXPECT_EQ(next->FindActive("C"), 2);
  EXPECT_EQ(next->fallback(), 2);
  EXPECT_EQ(next->arm(0).state(), v1::Arm::RETIRED);
}

TEST(Update, MovesTheStopAndRefusesOneAlreadyPassed) {
  const DefinitionPtr two = Must(With(absl::StrCat(kDecay, ", stopping: {epsilon_below: 0.01}")));
  const DefinitionPtr four = Must(Edit(two, "arms: [A, B, C, D]", 50'000));
  EXPECT_EQ(four->experiment().stop_after_decisions(), 200'000);
  EXPECT_THAT(Edit(four, "arms: [A, B]", 150'000),
              FailsWith(absl::StatusCode::kFailedPrecondition, "would fire at once"));
  EXPECT_THAT(Resume(*Must(Stop(*two, "", 1)), {.n = 100'000}),
              FailsWith(absl::StatusCode::kFailedPrecondition, "would fire at once"));
}

TEST(Update, ChecksTheEtagTheMaskAndTheKind) {
  const DefinitionPtr current = Must(With(""));
  EXPECT_THAT(Edit(current, "{etag: stale, arms: [A]}"),
              FailsWith(absl::StatusCode::kAborted, "etag"));
  EXPECT_THAT(Edit(current, "reward: {kind: SCORE}"), IsInvalid("cannot be edited"));
  EXPECT_EQ(Must(Edit(current, "arms: [A, B]"))->experiment().etag(), current->experiment().etag());

  google::protobuf::FieldMask mask;
  mask.add_paths("reward.window");
  const DefinitionPtr next =
      Must(Update(*current, Yaml<v1::Experiment>("{arms: [Z], reward: {window: 1h}}"), mask, {}));
  EXPECT_EQ(next->window(), kHour);
  EXPECT_EQ(next->arm_count(), 2);
  mask.add_paths("state");
  EXPECT_THAT(Update(*current, {}, mask, {}),
              IsInvalid("\"state\" is not a field that can be edited"));
}

}  // namespace
}  // namespace banditd
