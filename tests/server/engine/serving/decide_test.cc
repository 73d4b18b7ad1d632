#include "server/engine/serving/decide.h"

#include <string>
#include <utility>
#include <vector>

#include "tests/support/helpers.h"

namespace banditd {
namespace {

using ::testing::ElementsAre;

// Decides one batch, and passes each answer to `sink`.
void DecideAll(Experiment& experiment, const std::vector<std::string>& yamls, AnswerSink sink) {
  v1::BatchChooseArmRequest batch;
  ChooseRequests requests;
  for (const std::string& yaml : yamls)
    requests.Add(*batch.add_requests() = Yaml<v1::ChooseArmRequest>("{" + yaml + "}"));
  Random random(1);
  ASSERT_EQ(Decide(experiment, {requests.all(), kDay, random}, sink), yamls.size());
}

DefinitionPtr ThreeArmsWith(const std::string& settings) {
  return Must(Create(Yaml<v1::Experiment>("{name: e, arms: [A, B, C], " + settings + "}"), 1, 0));
}

TEST(Decide, AnswersComeAfterTheShardIsUnlockedAndOutliveAnEdit) {
  Experiment experiment(ThreeArmsWith(""), {}, 1);
  std::vector<std::vector<int>> eligible;
  DecideAll(experiment, {"eligible: {arms: [C]}", "", "eligible: {arms: [B, A]}"},
            [&](const Definition& definition, Answer& answer) {
              // Each of these takes the shard's lock, and the first drops the batch's snapshot.
              experiment.Redefine(Pause(*experiment.definition(), kDay));
              experiment.replanner().Replan();
              EXPECT_EQ(experiment.statistics().All().running_decisions, 3);
              EXPECT_EQ(definition.state(), v1::Experiment::RUNNING);
              eligible.emplace_back(answer.eligible.arms().begin(), answer.eligible.arms().end());
            });
  EXPECT_THAT(eligible, ElementsAre(ElementsAre(2), ElementsAre(0, 1, 2), ElementsAre(0, 1)));
}

TEST(Decide, OnlyDecisionsCountTowardsTheStopInAMixedBatch) {
  Experiment experiment(
      ThreeArmsWith("policy: {epsilon_greedy: {inverse_n: 2}}, stopping: {epsilon_below: 0.5}"), {},
      1);
  std::string phases;
  DecideAll(experiment,
            {"", "", "eligible: {arms: []}", "eligible: {arms: [A]}", "bids: [{key: A, value: -1}]",
             "", "", ""},
            [&](const Definition& /*definition*/, Answer& answer) {
              phases += !answer.status.ok()         ? '!'
                        : !answer.has_arm()         ? '-'
                        : answer.decision.running() ? 'r'
                                                    : 's';
            });
  EXPECT_EQ(phases, "rr-r!rss");
  EXPECT_EQ(experiment.progress().At(kDay).n, 4);
}

TEST(Decide, StoredBidsAloneAreNotTargeting) {
  Experiment experiment(
      Must(Create(Yaml<v1::Experiment>(
                      "{name: e, arms: [{name: A, bid: 1}, {name: B, bid: 2}, {name: C, bid: 3}]}"),
                  1, 0)),
      {}, 1);
  std::vector<bool> targeted;
  DecideAll(
      experiment,
      {"", "eligible: {arms: [A, B, C]}", "eligible: {arms: [A, B]}", "bids: [{key: A, value: 4}]"},
      [&](const Definition& /*definition*/, Answer& answer) {
        targeted.push_back(answer.decision.trial().targeted());
      });
  EXPECT_THAT(targeted, ElementsAre(false, false, true, true));
}

TEST(Decide, AnAnswerKeepsNothingOfTheOneBefore) {
  Experiment evidence(ThreeArmsWith("stopping: evidence"), {}, 1);
  Experiment contextual(ThreeArmsWith("features: [x]"), {}, 1);
  Experiment plain(ThreeArmsWith(""), {}, 1);
  const auto sizes_of_sections = [](Experiment& experiment, const std::string& request) {
    std::pair<size_t, size_t> sizes;
    DecideAll(experiment, {request}, [&](const Definition& /*definition*/, Answer& answer) {
      sizes = {answer.decision.sections.weights.size(), answer.decision.sections.context.size()};
    });
    return sizes;
  };
  EXPECT_THAT(sizes_of_sections(evidence, ""), testing::Pair(3U, 0U));
  EXPECT_THAT(sizes_of_sections(contextual, ""), testing::Pair(0U, 1U));
  EXPECT_THAT(sizes_of_sections(plain, ""), testing::Pair(0U, 0U));
}

}  // namespace

}  // namespace banditd
