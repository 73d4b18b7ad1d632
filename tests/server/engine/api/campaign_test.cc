// Dates, bids, slots, visitors and previews.
#include <cmath>
#include <set>

#include "absl/strings/str_cat.h"
#include "tests/support/campaigns.h"

namespace banditd {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Pair;

class CampaignTest : public testing::Test {
 protected:
  v1::ChooseArmResponse Ask(const std::string& fields = "") {
    return engine->ChooseMany(1, Asking(fields))[0];
  }

  // Sends the visitor string, and keeps the one that comes back.
  v1::ChooseArmResponse Visit(std::string& cookie, const std::string& fields = "") {
    v1::ChooseArmRequest request = Asking(fields);
    request.set_visitor(cookie);
    v1::ChooseArmResponse response = engine->ChooseMany(1, request)[0];
    cookie = response.visitor();
    return response;
  }

  TestStore store{Database::kSqlite};
  std::optional<TestEngine> engine{std::in_place, store};
};

TEST_F(CampaignTest, DatesHoldToTheMillisecondAndAPreviewIgnoresThem) {
  constexpr Millis kStart = TestEngine::kStart + 1001;
  engine->Create(absl::StrCat("{name: e, arms: [{name: A, payload: p, start_time: '",
                              Rfc3339(kStart), "', end_time: '", Rfc3339(kStart + 2), "'}]}"));
  EXPECT_EQ(
      ToJson(Ask("preview: A"), false),
      ToJson(Yaml<v1::ChooseArmResponse>("{arm: A, payload: p, probability: 1, reason: PREVIEW}"),
             false));
  EXPECT_THAT(Ask("preview: Z").error().message(), HasSubstr("preview: \"Z\""));
  EXPECT_EQ(engine->Report().decisions(), 0);
  EXPECT_EQ(engine->Report().arms(0).withheld(), v1::ArmReport::NOT_STARTED);
  std::string served;
  for (engine->now = kStart - 1; engine->now <= kStart + 2; ++engine->now)
    served += Ask().arm().empty() ? '-' : 'A';
  EXPECT_EQ(served, "-AA-");
  EXPECT_EQ(engine->Report().arms(0).withheld(), v1::ArmReport::ENDED);
}

TEST_F(CampaignTest, AnArmWithNoBidIsLeftOutUnlessItStoresOne) {
  engine->Create("{name: e, arms: [A, B]}");
  const v1::ChooseArmRequest request = Asking("bids: [{key: A, value: 0.02}]");
  EXPECT_THAT(CountArms(engine->ChooseMany(40, request)), ElementsAre(Pair("A", 40)));
  const v1::Report report = engine->Report();
  EXPECT_EQ(report.missing_bids(), 40);
  EXPECT_EQ(report.arms(1).withheld(), v1::ArmReport::NO_BID);
  EXPECT_THAT(report.warnings(), Contains(HasSubstr("no bid")));
  Must(engine->Update("{name: e, arms: [{name: A, bid: 1}, {name: B, bid: 1}]}"));
  EXPECT_GT(CountArms(engine->ChooseMany(40, request))["B"], 30);
}

TEST_F(CampaignTest, TheReportAndAStopRankArmsByValue) {
  engine->Create(
      "{name: e, arms: [{name: A, bid: 0.1}, {name: B, bid: 2}], reward: {window: 1m}, policy: "
      "{epsilon_greedy: {constant: 1}}}");
  std::map<std::string, int> clicks;
  for (const auto& decision : engine->ChooseMany(400)) {
    if (++clicks[decision.arm()] <= (decision.arm() == "A" ? 90 : 30))
      Must(engine->Reward(decision.decision_id()));
  }
  const v1::Report report = engine->Report();
  EXPECT_NEAR(report.arms(0).spend(), 9, 1e-9);
  EXPECT_EQ(report.arms(1).spend(), 60);
  EXPECT_THAT(report.verdict(), HasSubstr("B is ahead in value"));
  Must(engine->operations.Stop(TestEngine::Named<v1::StopExperimentRequest>(), "test"));
  EXPECT_EQ(engine->Report().winner(), "B");
  EXPECT_EQ(Ask().arm(), "B");
}

// The product of a slate's probabilities must be its frequency, to five standard errors.
TEST_F(CampaignTest, SlotsHaveExactProbabilitiesAndNoTwoOfAGroup) {
  constexpr int kDraws = 3000;
  engine->Create(
      "{name: e, arms: [{name: A, group: g}, {name: B, group: g}, C, D], policy: {epsilon_greedy: "
      "{constant: 0.6}}}");
  for (const auto& decision : engine->ChooseMany(60)) {
    if (decision.arm() == "C") Must(engine->Reward(decision.decision_id()));
  }
  Must(engine->Update("{name: e, holdout: {share: 0.3, arm: D}}"));
  std::map<std::string, std::pair<double, double>> slates;
  std::set<std::string> ids;
  for (const auto& response : engine->ChooseMany(kDraws, Asking("slots: 4"))) {
    ASSERT_EQ(response.slots_size(), 3);
    std::string slate;
    double probability = 1;
    for (const auto& slot : response.slots()) {
      slate += slot.arm();
      probability *= slot.probability();
      ids.insert(slot.decision_id());
    }
    slates[slate] = {slates[slate].first + 1.0 / kDraws, probability};
  }
  EXPECT_EQ(ids.size(), 3 * kDraws);
  EXPECT_EQ(slates.size(), 12);
  double total = 0;
  for (const auto& [slate, shares] : slates) {
    EXPECT_NEAR(shares.first, shares.second, 5 * std::sqrt(shares.second / kDraws)) << slate;
    total += shares.second;
  }
  EXPECT_NEAR(total, 1, 1e-9);
  EXPECT_THAT(Ask("slots: 33").error().message(), HasSubstr("slots: is 33"));
  EXPECT_THAT(Ask("slots: 2, baseline: A").error().message(), HasSubstr("baseline"));
  EXPECT_EQ(Ask("slots: 2, eligible: []").reason(), v1::ChooseArmResponse::NO_ELIGIBLE_ARM);
  EXPECT_EQ(Ask().visitor(), "");
}

TEST_F(CampaignTest, ACapHoldsThroughARestartAndANewKey) {
  engine->Create("{name: e, arms: [{name: A, frequency_cap: {limit: 2, period: 1h}}]}");
  std::string cookie;
  EXPECT_EQ(Visit(cookie).arm(), "A");
  Must(engine->operations.RotateKeys({}, "test"));
  engine.emplace(store, TestEngine::kStart + kHour - 1);
  EXPECT_EQ(Visit(cookie).arm(), "A");
  EXPECT_EQ(Visit(cookie).arm(), "");
  ++engine->now;
  EXPECT_EQ(Visit(cookie).arm(), "A");
  EXPECT_EQ(Visit(cookie).arm(), "");
  for (std::string other :
       {cookie.substr(1), cookie + "A", std::string("junk"), std::string(5000, 'A')})
    EXPECT_EQ(Visit(other).arm(), "A");
}

TEST_F(CampaignTest, AVisitorStringForgetsItsOldestViewsFirst) {
  std::string arms;
  for (int i = 0; i < 400; ++i)
    absl::StrAppend(&arms, "{name: a", i, ", frequency_cap: {limit: 1, period: 1d}},");
  engine->Create("{name: e, arms: [" + arms + "]}");
  std::string cookie;
  for (int i = 0; i < 400; ++i, engine->now += 20 * kSecond) {
    ASSERT_NE(Visit(cookie, absl::StrCat("eligible: [a", i, "]")).arm(), "");
    ASSERT_LT(cookie.size(), 1024);
  }
  EXPECT_EQ(Visit(cookie, "eligible: [a300]").arm(), "");
  EXPECT_EQ(Visit(cookie, "eligible: [a0]").arm(), "a0");
}

TEST_F(CampaignTest, AStickyVisitorKeepsTheArmAndCountsOnce) {
  engine->Create("{name: e, arms: [A, B], sticky: true, reward: {window: 2h}, stopping: evidence}");
  std::string cookie;
  const v1::ChooseArmResponse first = Visit(cookie);
  const std::string other = first.arm() == "A" ? "B" : "A";
  engine->now += kHour - 1;
  const v1::ChooseArmResponse again = Visit(cookie);
  EXPECT_EQ(again.reason(), v1::ChooseArmResponse::RETURNING);
  EXPECT_EQ(again.decision_id(), first.decision_id());
  EXPECT_EQ(engine->Report().decisions(), 1);

  ++engine->now;
  const v1::ChooseArmResponse later = Visit(cookie);
  EXPECT_EQ(later.arm(), first.arm());
  EXPECT_EQ(later.probability(), 1);
  EXPECT_EQ(Must(engine->Reward(later.decision_id())), v1::APPLIED);
  const v1::Report report = engine->Report();
  EXPECT_EQ(report.reward_sum(), 1);
  EXPECT_EQ(report.running_decisions(), 1);
  EXPECT_THAT(report.verdict(), HasSubstr("no reward to learn from"));
  EXPECT_THAT(Ask("slots: 2").error().message(), HasSubstr("sticky"));

  std::string copy = cookie;
  EXPECT_EQ(Visit(copy, "eligible: [" + other + "]").arm(), other);
  Must(engine->operations.Stop(Yaml<v1::StopExperimentRequest>("{name: e, winner: " + other + "}"),
                               "test"));
  EXPECT_EQ(Visit(cookie).arm(), other);
}

TEST_F(CampaignTest, EveryViewOfAStickyVisitorCountsAgainstACap) {
  engine->Create(
      "{name: e, sticky: true, arms: [{name: A, frequency_cap: {limit: 3, period: 1h}}]}");
  std::string cookie;
  std::string served;
  for (int i = 0; i < 4; ++i) served += Visit(cookie).arm();
  EXPECT_EQ(served, "AAA");
  EXPECT_EQ(engine->Report().decisions(), 1);
}

TEST_F(CampaignTest, AnArmThatHasEndedDoesNotWin) {
  engine->Create("{name: e, arms: [A, B, {name: C, end_time: '" +
                 Rfc3339(TestEngine::kStart + kHour) +
                 "'}], policy: {epsilon_greedy: {constant: 1}}}");
  for (const auto& decision : engine->ChooseMany(90)) {
    if (decision.arm() != "A") Must(engine->Reward(decision.decision_id()));
  }
  engine->now += kHour;
  engine->ChooseMany(10, "B");
  EXPECT_EQ(engine->Report().arms(2).probability_best(), 0);
  Must(engine->operations.Stop(TestEngine::Named<v1::StopExperimentRequest>(), "test"));
  EXPECT_EQ(engine->Report().winner(), "B");
}

}  // namespace
}  // namespace banditd
