#include "absl/strings/str_cat.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

v1::ChooseArmRequest On(const std::string& placement, const std::string& more = "") {
  auto request = Yaml<v1::ChooseArmRequest>("{experiment: e, " + more + "}");
  (*request.mutable_context())["placement"].set_string_value(placement);
  return request;
}

constexpr const char* kFeatures =
    "features: [{name: placement, categories: [top, side]}, {name: age}]";

class ContextTest : public testing::TestWithParam<Database> {
 protected:
  // Serves `arm` on `placement`, and clicks exactly `percent` of the decisions.
  void Teach(const std::string& arm, const std::string& placement, int percent, int count = 300) {
    const auto decisions =
        engine->ChooseMany(count, On(placement, "eligible: {arms: [" + arm + "]}"));
    for (int i = 0; i < count * percent / 100; ++i)
      Must(engine->Reward(decisions[i].decision_id()));
  }

  // The arm that is given the highest probability, once the plan has caught up.
  bool Prefers(const std::string& arm, const v1::ChooseArmRequest& request) {
    return Eventually([&] {
      const auto decision = engine->ChooseMany(1, request)[0];
      return decision.arm() == arm && decision.probability() > 0.9;
    });
  }

  TestStore store{GetParam()};
  std::optional<TestEngine> engine{std::in_place, store};
};
ON_BOTH_DATABASES(ContextTest);

TEST_P(ContextTest, EachSegmentGetsItsOwnArmAlsoAfterARestart) {
  engine->Create(absl::StrCat("{name: e, arms: [A, B], ", kFeatures, "}"));
  Teach("A", "top", 60);
  Teach("A", "side", 10);
  Teach("B", "top", 10);
  Teach("B", "side", 30);
  const v1::Report report = engine->Report();
  EXPECT_EQ(report.segments(0).leader(), "A");
  EXPECT_NEAR(report.segments(0).mean_reward(), 0.6, 0.02);
  EXPECT_EQ(report.segments(1).leader(), "B");
  EXPECT_THAT(report.verdict(), HasSubstr("depends on the request"));

  engine.emplace(store);
  EXPECT_EQ(ToJson(engine->Report(), true), ToJson(report, true));
  // This comes first, as the unrewarded decisions below lower every arm's mean on shared requests.
  v1::ChooseArmRequest outbid = On("side");
  (*outbid.mutable_bids())["A"] = 10;
  (*outbid.mutable_bids())["B"] = 1;
  EXPECT_TRUE(Prefers("A", outbid));
  EXPECT_TRUE(Prefers("A", On("top")));
  EXPECT_TRUE(Prefers("B", On("side")));
  EXPECT_TRUE(Prefers("A", On("a placement that was never declared")));
}

TEST_P(ContextTest, AnArmDoesNotWinByBeingEligibleOnlyOnTheGoodPlacement) {
  engine->Create(absl::StrCat("{name: e, arms: [everywhere, premium], ", kFeatures, "}"));
  Teach("everywhere", "top", 50);
  Teach("everywhere", "side", 5, 1500);
  Teach("premium", "top", 35);
  const v1::Report report = engine->Report();
  EXPECT_GT(report.arms(1).mean_reward(), 2 * report.arms(0).mean_reward());
  // They have only ever been served alone, so the placement may not be all that differs.
  EXPECT_THAT(report.verdict(), HasSubstr("not comparable"));
  EXPECT_TRUE(Prefers("everywhere", On("top")));
}

TEST_P(ContextTest, RewardsOfAnySizeLeaveThePlanSound) {
  for (const char* features : {kFeatures, ""}) {
    engine->Create(
        absl::StrCat("{name: e, arms: [A, B], reward: {kind: REVENUE}, ", features, "}"));
    for (const double reward : {5e-324, 1e-200, 1e-99, 1e12, 0.0}) {
      Must(engine->Reward(engine->ChooseMany(40)[0].decision_id(), reward));
      engine->Replan();
      EXPECT_THAT(engine->Choose().probability(),
                  testing::AllOf(testing::Gt(0), testing::Le(1 + 1e-9)))
          << reward;
      EXPECT_THAT(ToJson(engine->Report(), false), Not(HasSubstr("NaN"))) << reward;
    }
    Must(engine->operations.Delete(TestEngine::Named<v1::DeleteExperimentRequest>(), "test"));
  }
}

TEST_P(ContextTest, AMistakeIsNamedAndIsNoDecision) {
  engine->Create(absl::StrCat("{name: e, arms: [A], ", kFeatures, "}"));
  const auto error_with = [&](const std::string& name, const std::string& yaml) {
    v1::ChooseArmRequest request = On("top");
    (*request.mutable_context())[name] = Yaml<google::protobuf::Value>(yaml);
    return engine->ChooseMany(1, request)[0].error().message();
  };
  EXPECT_THAT(error_with("aeg", "number_value: 3"), HasSubstr("\"aeg\" is not a feature"));
  EXPECT_THAT(error_with("age", "string_value: 3"), HasSubstr("\"age\" takes a finite number"));
  EXPECT_THAT(error_with("placement", "number_value: 3"), HasSubstr("\"placement\" is a category"));
  EXPECT_EQ(engine->Report().decisions(), 0);
  EXPECT_EQ(error_with("age", "null_value: 0"), "");

  EXPECT_THAT(engine->Update("{name: e, features: [age]}"),
              IsInvalid("features: cannot be edited"));
  EXPECT_THAT(engine->Update("{name: e, stopping: evidence}"), IsInvalid("no single winner"));
  std::string arms;
  for (int i = 0; i < 9000; ++i) absl::StrAppend(&arms, i, ",");
  const auto big = Yaml<v1::CreateExperimentRequest>(
      absl::StrCat("experiment: {name: big, features: [x, y], arms: [", arms, "]}"));
  EXPECT_THAT(engine->operations.Create(big, "test"), IsInvalid("dimensions squared"));
}

}  // namespace
}  // namespace banditd
