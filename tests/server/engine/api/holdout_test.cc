#include <cmath>
#include <map>

#include "tests/support/reports.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

class Holdout : public testing::Test {
 protected:
  // The policy gives A 0.7 and each other arm 0.1, unless only some are eligible.
  void Start(const std::string& holdout) {
    engine.Create("{name: e, arms: [A, B, C, D], policy: {epsilon_greedy: {constant: 0.4}}}");
    for (const auto& decision : engine.ChooseMany(100)) {
      if (decision.arm() == "A") Must(engine.Reward(decision.decision_id()));
    }
    Must(engine.Update("{name: e, holdout: " + holdout + "}"));
  }

  // Checks each reported probability, and each frequency to five standard errors. No arm is "".
  void ExpectShares(const std::string& fields, const std::map<std::string, double>& shares) {
    constexpr int kDraws = 4000;
    std::map<std::string, double> seen;
    for (const auto& answer :
         engine.ChooseMany(kDraws, Yaml<v1::ChooseArmRequest>("{experiment: e, " + fields + "}"))) {
      seen[answer.arm()] += 1.0 / kDraws;
      if (answer.arm().empty()) {
        ASSERT_EQ(answer.reason(), v1::ChooseArmResponse::NO_ELIGIBLE_ARM);
      } else {
        ASSERT_NEAR(answer.probability(), shares.at(answer.arm()), 1e-12) << answer.arm();
      }
    }
    for (const auto& [arm, share] : shares)
      EXPECT_NEAR(seen[arm], share, 1e-9 + 5 * std::sqrt(share * (1 - share) / kDraws)) << arm;
  }

  TestStore store{Database::kSqlite};
  TestEngine engine{store};
};

TEST_F(Holdout, TheProbabilityIsThatOfTheMixture) {
  Start("{share: 0.2, arm: B}");
  ExpectShares("", {{"A", 0.56}, {"B", 0.28}, {"C", 0.08}, {"D", 0.08}});
  ExpectShares("baseline: C", {{"A", 0.56}, {"B", 0.08}, {"C", 0.28}, {"D", 0.08}});
  ExpectShares("eligible: [A, C]", {{"A", 0.74}, {"C", 0.26}});
  ExpectShares("eligible: [A, C], baseline: D", {{"A", 0.64}, {"C", 0.16}, {"", 0.2}});
}

TEST_F(Holdout, InShadowBaselinesAreCountedAndCompareNoArms) {
  engine.Create(
      "{name: e, arms: [A, B], holdout: {share: 1}, "
      "policy: {epsilon_greedy: {inverse_n: 10}}, stopping: {epsilon_below: 0.1}}");
  ExpectShares("baseline: A", {{"A", 1}});
  for (const auto& decision :
       engine.ChooseMany(60, Yaml<v1::ChooseArmRequest>("{experiment: e, baseline: B}"))) {
    EXPECT_EQ(decision.reason(), v1::ChooseArmResponse::HOLDOUT);
    Must(engine.Reward(decision.decision_id()));
  }
  const v1::Report report = engine.Report();
  EXPECT_EQ(TotalOf(report), (Sums{4060, 60, 60}));
  EXPECT_NEAR(report.arms(1).probability_best(), 0.5, 0.01);
  EXPECT_EQ(report.decisions(), 4060);
  EXPECT_EQ(report.running_decisions(), 0);
  EXPECT_FALSE(report.has_lift());
  EXPECT_THAT(report.verdict(), HasSubstr("Every request is held out"));
}

TEST_F(Holdout, OnlyDecisionsUnderACoinEnterTheLift) {
  Start("{share: 0.5, arm: B}");
  EXPECT_THAT(engine.Report().verdict(), HasSubstr("too early to compare"));
  std::array<double, 2> clicks{};
  for (const auto& decision : engine.ChooseMany(2000)) {
    const bool held_out = decision.reason() == v1::ChooseArmResponse::HOLDOUT;
    if (clicks[held_out] == (held_out ? 100 : 300)) continue;
    Must(engine.Reward(decision.decision_id()));
    ++clicks[held_out];
  }
  Must(engine.operations.Pause(TestEngine::Named<v1::PauseExperimentRequest>(), "test"));
  const auto paused = engine.Choose();
  EXPECT_EQ(paused.probability(), 1);
  Must(engine.Reward(paused.decision_id()));
  EXPECT_NEAR(engine.Report().lift().mean(), 2, 1e-9);
  EXPECT_THAT(engine.Report().verdict(), HasSubstr("200% more clicks than the holdout ("));
}

TEST_F(Holdout, WithBidsTheLiftAndTheTotalsAreInMoney) {
  engine.Create(
      "{name: e, arms: [{name: A, bid: 8}, {name: B, bid: 1}], holdout: {share: 0.5, arm: B}}");
  std::map<std::string, std::vector<std::string>> clicked;
  for (const auto& decision : engine.ChooseMany(2000)) {
    const bool held_out = decision.reason() == v1::ChooseArmResponse::HOLDOUT;
    std::vector<std::string>& ids = clicked[decision.arm()];
    if (held_out != (decision.arm() == "B") || ids.size() == (held_out ? 200 : 101)) continue;
    Must(engine.Reward(ids.emplace_back(decision.decision_id())));
  }
  Must(engine.Retract(clicked["A"].front()));
  // The policy has half as many clicks, at eight times the bid.
  EXPECT_NEAR(engine.Report().lift().mean(), 3, 1e-9);
  EXPECT_THAT(engine.Report().verdict(), HasSubstr("300% more value (bid times reward) than"));
  const v1::ListTotalsResponse totals = engine.Totals();
  EXPECT_EQ(totals.totals(0).spend(), 800);
  EXPECT_EQ(totals.totals(1).spend(), 200);
}

TEST_F(Holdout, BadSettingsAreNamed) {
  engine.Create("{name: e, arms: [A]}");
  for (const auto& [fields, words] : std::vector<std::pair<std::string, std::string>>{
           {"holdout: {share: 1.5}", "holdout.share"},
           {"holdout: {share: 0.1, arm: Z}", "holdout.arm"},
           {"reward: {retract_for: 61d}", "reward.retract_for"},
           {"metrics: [{name: m}, {name: m}]", "metrics[1].name"},
           {"arms: [{name: A, prior: {selections: 5, reward_sum: 6}}]", "arms[0].prior"}})
    EXPECT_THAT(engine.Update("{name: e, " + fields + "}"), IsInvalid(words));
}

TEST_F(Holdout, APriorSteersTrafficAndEntersNoTotal) {
  engine.Create(
      "{name: e, arms: [{name: A, prior: {selections: 100000, reward_sum: "
      "1000}}, "
      "{name: B, prior: {selections: 100000, reward_sum: 5000}}]}");
  const auto decisions = engine.ChooseMany(200);
  EXPECT_GT(std::ranges::count(decisions, "B", &v1::ChooseArmResponse::arm), 150);
  EXPECT_EQ(TotalOf(engine.Report()), (Sums{200, 0, 0}));
}

}  // namespace
}  // namespace banditd
