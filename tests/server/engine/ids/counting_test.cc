#include "tests/support/counting.h"

#include "server/engine/definition/edits.h"
#include "server/engine/report/report.h"
#include "server/engine/serving/decide.h"
#include "server/engine/serving/statistics_codec.h"
#include "server/policy/statistics/add_delta.h"

namespace banditd {
namespace {

constexpr Millis kDecisionTime = 1'900'000'000'000;

class Retraction : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(, Retraction,
                         testing::Values("stopping: evidence", "holdout: {share: 0.4}",
                                         "reward: {kind: REVENUE, cap: 4}", "reward: {kind: SCORE}",
                                         "features: [{name: x}]",
                                         "features: [{name: x}], reward: {kind: SCORE}"));

// Two sets of statistics get the same traffic, but one also gets a bot's rewards and then loses
// them.
TEST_P(Retraction, LeavesWhatWouldHaveBeenLearnedWithoutTheReward) {
  const DefinitionPtr definition = Must(
      Create(Yaml<v1::Experiment>(std::string("{name: e, arms: [A, B, C], ") + GetParam() + "}"), 1,
             kDecisionTime));
  const bool is_click = definition->rule(kReward).kind() == v1::Reward::CLICK;
  Experiment experiment(definition, Statistics(), 1);
  Random random(1);
  Statistics bot;
  Statistics retractions;
  Millis now = kDecisionTime;
  for (int step = 0; step < 600; ++step, now += 5 * kSecond) {
    auto request = Yaml<v1::ChooseArmRequest>(step % 3 == 0 ? "eligible: [A, C]" : "{}");
    if (definition->contextual())
      (*request.mutable_context())["x"].set_number_value(Uniform(random));
    Statistics delta;
    Decide(experiment, {ChooseRequests(request, 5).all(), now, random},
           [&](const Definition&, const Answer& answer) {
             const double value = is_click ? 1 : 6 * Uniform(random);
             if (Uniform(random) < 0.2)
               return CountReward(*definition, answer.decision, value, now, delta);
             if (answer.decision.arm != 2) return;
             Ledger ledger;
             Must(ledger.Record(0, value, 0, definition->rule(kReward)));
             CountChange(*definition, answer.decision, kReward, {}, ledger.Sum(), now, bot);
             CountChange(*definition, answer.decision, kReward, ledger.Sum(), {}, now, retractions);
           });
    experiment.statistics().CommitInMemory(delta);
  }
  const Statistics clean = experiment.statistics().Committed();
  Statistics mended = clean;
  AddDelta(bot, mended);
  const v1::Report expected = MakeReport(*definition, clean, now);
  EXPECT_GT(MakeReport(*definition, mended, now).arms(2).rewards(), 2 * expected.arms(2).rewards());
  AddDelta(retractions, mended);
  mended = Must(DecodeStatistics(EncodeStatistics(mended), StatisticsBounds::Of(*definition)));

  const v1::Report found = MakeReport(*definition, mended, now);
  EXPECT_NEAR(found.lift().high(), expected.lift().high(), 1e-9);
  for (int arm = 0; arm < 3; ++arm) {
    EXPECT_EQ(found.arms(arm).rewards(), expected.arms(arm).rewards());
    EXPECT_NEAR(found.arms(arm).estimate().low(), expected.arms(arm).estimate().low(), 1e-6);
    EXPECT_NEAR(found.arms(arm).estimate().high(), expected.arms(arm).estimate().high(), 1e-6);
  }
  for (const auto& [pair, bets] : clean.evidence.bets) {
    for (size_t i = 0; i < bets.log_wealth.size(); ++i)
      EXPECT_NEAR(mended.evidence.bets.Get(pair).log_wealth[i], bets.log_wealth[i], 1e-9);
  }
}

}  // namespace
}  // namespace banditd
