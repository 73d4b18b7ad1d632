// Experiments whose arms are eligible for different requests.
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/support/test_engine.h"

namespace banditd {
namespace {

using Decisions = std::vector<v1::ChooseArmResponse>;

class TargetingTest : public testing::TestWithParam<const char*> {
 protected:
  Decisions Choose(int count, const std::string& eligible) {
    return engine->ChooseMany(
        count, Yaml<v1::ChooseArmRequest>("{experiment: e, eligible: {arms: [" + eligible + "]}}"));
  }

  // Clicks exactly its percentage of each arm's decisions, in one batch.
  void Click(const Decisions& decisions, const std::map<std::string, int>& percents) {
    std::map<std::string, int> owed;
    google::protobuf::RepeatedPtrField<v1::RecordRewardRequest> batch;
    for (const v1::ChooseArmResponse& decision : decisions) {
      owed[decision.arm()] += percents.at(decision.arm());
      if (owed[decision.arm()] < 100) continue;
      owed[decision.arm()] -= 100;
      batch.Add()->set_decision_id(decision.decision_id());
    }
    const std::vector<const v1::RecordRewardRequest*> requests(batch.pointer_begin(),
                                                               batch.pointer_end());
    const auto done = std::make_shared<std::promise<void>>();
    Must(engine->allocator.Record(
        std::span(requests),
        [done](std::vector<FeedbackEvent>& /*events*/) { done->set_value(); }));
    done->get_future().get();
  }

  TestStore store{Database::kSqlite};
  std::optional<TestEngine> engine{std::in_place, store};
};
INSTANTIATE_TEST_SUITE_P(, TargetingTest,
                         testing::Values("thompson", "{epsilon_greedy: {constant: 0.2}}"));

TEST_P(TargetingTest, TheArmThatIsBetterOnSharedRequestsWinsAlsoAfterARestart) {
  engine->Create(absl::StrCat("{name: e, arms: [A, B, C], policy: ", GetParam(), "}"));
  const Decisions with_b = Choose(1000, "A, B");
  const Decisions with_c = Choose(1000, "A, C");
  const Decisions premium = Choose(1000, "B");
  Must(engine->Stop());

  // Only the ids tell the new server which arms each decision had beaten.
  engine.emplace(store);
  Click(with_b, {{"A", 40}, {"B", 10}});
  Click(with_c, {{"A", 40}, {"C", 10}});
  Click(premium, {{"B", 90}});
  const v1::Report report = engine->Report();
  EXPECT_GT(report.arms(1).mean_reward(), report.arms(0).mean_reward());
  EXPECT_THAT(report.verdict(), HasSubstr("A is ahead"));
  // A's estimate rests on about 400 clicks and B's on 50, so the standard errors are 0.02 and
  // 0.015.
  EXPECT_NEAR(report.arms(0).estimate().mean(), 0.4, 4 * 0.02);
  EXPECT_NEAR(report.arms(1).estimate().mean(), 0.1, 4 * 0.015);

  engine.emplace(store);
  EXPECT_EQ(ToJson(engine->Report(), true), ToJson(report, true));
  engine->Replan();
  const v1::ChooseArmResponse next = Choose(1, "A, B")[0];
  EXPECT_GT(next.arm() == "A" ? next.probability() : 1 - next.probability(), 0.8);
}

}  // namespace
}  // namespace banditd
