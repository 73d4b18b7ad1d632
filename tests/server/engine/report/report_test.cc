#include "server/engine/report/report.h"

#include "server/engine/definition/edits.h"
#include "server/engine/ids/decision.h"
#include "tests/support/counting.h"
#include "tests/support/helpers.h"

namespace banditd {
namespace {

// Two arms over 200 minutes. The functions take the share of the run that has passed.
v1::Report ReportOn(const std::function<double(double)>& share_of_a,
                    const std::function<double(int, double)>& rate, uint64_t seed,
                    int64_t expired = 0) {
  const DefinitionPtr definition =
      Must(Create(Yaml<v1::Experiment>("{name: e, arms: [A, B]}"), 1, 0));
  Statistics statistics{.running_decisions = 200'000, .expired_rewards = expired};
  Random random(seed);
  for (int minute = 0; minute < 200; ++minute) {
    const double t = minute / 200.0;
    for (const int arm : {0, 1}) {
      const int64_t selections =
          std::llround(1000 * (arm == 0 ? share_of_a(t) : 1 - share_of_a(t)));
      const int64_t clicks = std::binomial_distribution(selections, rate(arm, t))(random);
      const auto sum = static_cast<double>(clicks);
      CountSums(statistics, 60 * kSecond * minute, arm, {selections, clicks, sum, sum});
    }
    statistics.Coarsen();
  }
  return MakeReport(*definition, statistics, kDay);
}

TEST(Report, EqualArmsUnderAFallingBaseRateAndAShiftingSplitLookEqual) {
  int called_different = 0;
  for (int seed = 0; seed < 200; ++seed) {
    const v1::Report report = ReportOn([](double t) { return t < 0.43 ? 0.9 : 0.1; },
                                       [](int, double t) { return 0.02 * (1 - 0.7 * t); }, seed);
    EXPECT_GT(report.arms(0).mean_reward(), 1.2 * report.arms(1).mean_reward());
    if (report.verdict().find("is ahead") != std::string::npos) ++called_different;
  }
  EXPECT_LE(called_different, 16);  // The nominal 5% is 10, with a standard error of 3.
}

TEST(Report, IntervalsCoverTheTruthAndTheGainIsRight) {
  int covered = 0;
  int decided = 0;
  double gain = 0;
  for (int seed = 0; seed < 200; ++seed) {
    const v1::Report report = ReportOn(
        [](double) { return 0.2; }, [](int arm, double) { return arm == 0 ? 0.005 : 0.008; }, seed);
    const v1::Estimate& estimate = report.arms(0).estimate();
    if (estimate.low() < 0.005 && 0.005 < estimate.high()) ++covered;
    gain += report.gain_over_equal_split() / 200;
    if (report.verdict().find("B is ahead") != std::string::npos) ++decided;
    EXPECT_TRUE(report.warnings().empty());
  }
  EXPECT_GE(decided, 190);  // A chance run of clicks can look like a late change point.
  EXPECT_GE(covered, 181);  // 190, less three standard errors.
  EXPECT_NEAR(gain, 200'000 * 0.3 * 0.003, 15);
}

TEST(Report, WarnsOfMissingAndLateRewards) {
  const auto half = [](double) { return 0.5; };
  EXPECT_THAT(ReportOn(
                  half, [](int, double) { return 0; }, 1)
                  .warnings(),
              testing::ElementsAre(HasSubstr("No reward has arrived in 200,000 decisions")));
  EXPECT_THAT(ReportOn(
                  half, [](int, double t) { return t < 0.9 ? 0.01 : 0; }, 1)
                  .warnings(),
              testing::ElementsAre(HasSubstr("for the latest decisions")));
  EXPECT_THAT(ReportOn(
                  half, [](int, double) { return 0.01; }, 1, 400)
                  .warnings(),
              testing::ElementsAre(HasSubstr("after the window of 24h")));
}

TEST(Report, EstimatesStayRightForSecondsAfterABurstOfClicks) {
  const DefinitionPtr definition =
      Must(Create(Yaml<v1::Experiment>("{name: e, arms: [A, B]}"), 1, 0));
  // Each arm has 30,000 selections over three seconds, and then all its clicks at once.
  Statistics statistics{.as_of = 3050};
  for (Millis time = 0; time < 3000; time += 10) {
    for (const int arm : {0, 1}) {
      CountSums(statistics, time, arm, {100, 4 - arm, 4.0 - arm, 4.0 - arm});
      statistics.delays[arm][DelayBucket(statistics.as_of - time)] += 4 - arm;
    }
    statistics.Coarsen();
  }
  for (const Millis wait : {0, 500, 2000, 5000, 20'000}) {
    const v1::Report report = MakeReport(*definition, statistics, statistics.as_of + wait);
    // These are one binomial standard error, and about three.
    EXPECT_NEAR(report.arms(0).estimate().mean(), 0.04, 0.0011) << wait;
    EXPECT_LT(report.arms(0).estimate().high(), 0.0435) << wait;
    // The split was equal.
    EXPECT_LT(report.gain_low(), 0);
    EXPECT_GT(report.gain_high(), 0);
  }
}

TEST(Report, EstimatesStayInRangeWhenSelectionsWereLost) {
  const DefinitionPtr definition =
      Must(Create(Yaml<v1::Experiment>("{name: e, arms: [A, B]}"), 1, 0));
  Statistics statistics;
  CountSums(statistics, 5, 0, {1, 30, 30, 30});
  const v1::ArmReport arm = MakeReport(*definition, statistics, 10).arms(0);
  EXPECT_EQ(arm.mean_reward(), 1);
  EXPECT_LE(arm.estimate().high(), 1);
}

DefinitionPtr TwoArms(const std::string& settings = "") {
  return Must(Create(Yaml<v1::Experiment>("{name: e, arms: [A, B], " + settings + "}"), 1, 0));
}

// Gives each arm 10,000 selections.
Statistics WithClicks(int64_t a, int64_t b) {
  Statistics statistics{.running_decisions = 20'000};
  for (int arm = 0; const int64_t clicks : {a, b}) {
    const auto sum = static_cast<double>(clicks);
    CountSums(statistics, 0, arm++, {10'000, clicks, sum, sum});
  }
  return statistics;
}

TEST(Report, ArmsThatNeverCompetedAreNotComparable) {
  Statistics statistics{.running_decisions = 2000};
  for (const int arm : {0, 1}) {
    const ArmShares peers{ArmShare::Of(arm, 1)};
    const Trial trial{.arm = arm, .peers = peers};
    statistics.Learn(trial, arm == 0 ? Sums{1000, 500, 500, 500} : Sums{1000, 50, 50, 50});
    statistics.Expose(trial, /*confirmed=*/false);
  }
  const v1::Report report = MakeReport(*TwoArms(), statistics, 0);
  EXPECT_THAT(report.verdict(), HasSubstr("A and B are not comparable"));
  EXPECT_NE(report.arms(0).comparison_group(), report.arms(1).comparison_group());
  EXPECT_NEAR(report.arms(0).probability_best(), 0.5, 1e-6);
  EXPECT_FALSE(report.has_race());
}

TEST(Report, ACloseRaceGivesTheDifferenceAndTheTrafficNeeded) {
  const v1::Report report = MakeReport(*TwoArms(), WithClicks(500, 530), 0);
  EXPECT_THAT(report.verdict(),
              testing::ContainsRegex("no clear difference yet .* that of A, and a verdict needs "
                                     "about [0-9,]+ more decisions"));
  const v1::Race& race = report.race();
  EXPECT_EQ(race.leader(), "B");
  EXPECT_EQ(race.rival(), "A");
  // The difference is 0.003 with a standard error of 0.0031. The prior may take a third of each.
  EXPECT_NEAR(race.difference().mean(), 0.003, 0.001);
  EXPECT_NEAR((race.difference().high() - race.difference().low()) / (2 * 1.96), 0.0031, 0.001);
  // The textbook answer is 20,000 * ((1.96 * 0.0031 / 0.003)^2 - 1), and the prior adds to it.
  EXPECT_THAT(race.decisions_needed(), testing::AllOf(testing::Gt(50'000), testing::Lt(120'000)));

  EXPECT_FALSE(MakeReport(*TwoArms(), WithClicks(500, 700), 0).has_race());
}

TEST(Report, OnlyAProvenWinnerIsSaidToBeWithinTheTolerance) {
  const DefinitionPtr running = TwoArms("stopping: {evidence: {tolerance: 0.2}}");
  const auto verdict = [&](NamedBy named_by) {
    return MakeReport(*Must(Stop(*running, "A", 1, named_by)), WithClicks(500, 500), 1).verdict();
  };
  EXPECT_THAT(verdict(NamedBy::kEvidenceRule),
              HasSubstr("it is within 20% of the best, with 95% confidence"));
  EXPECT_THAT(verdict(NamedBy::kLastRewards), HasSubstr("little better than a coin flip"));
}

TEST(Report, NamesAnArmThatHasGoneSilent) {
  const v1::Report report =
      ReportOn([](double) { return 0.5; },
               [](int arm, double t) { return arm == 1 && t > 0.8 ? 0 : 0.01; }, 1);
  EXPECT_THAT(report.warnings(),
              testing::ElementsAre(HasSubstr("\"B\" has stopped getting rewards")));
}

TEST(Report, NamesAnArmThatNeverGotAScore) {
  Statistics statistics{.running_decisions = 2000};
  CountSums(statistics, 0, 0, {1000, 100, 300, 1000});
  CountSums(statistics, 0, 1, {1000, 0, 0, 0});
  EXPECT_THAT(MakeReport(*TwoArms("reward: {kind: SCORE}"), statistics, 0).warnings(),
              testing::ElementsAre(HasSubstr(
                  "\"B\" has had no reward, where the other arms would have had about 100")));
}

TEST(Report, ASteadyLeadersIntervalIsAboutTheBinomialOne) {
  Statistics statistics{.running_decisions = 100'000};
  CountSums(statistics, 0, 0, {98'000, 980, 980, 980});
  CountSums(statistics, 0, 1, {2000, 10, 10, 10});
  const v1::Estimate estimate = MakeReport(*TwoArms(), statistics, 0).arms(0).estimate();
  EXPECT_NEAR((estimate.high() - estimate.low()) / (2 * 1.96 * std::sqrt(0.01 * 0.99 / 98'000)), 1,
              0.15);
}

DefinitionPtr SetStateOfB(const DefinitionPtr& definition, const std::string& state, Millis now) {
  return Must(Update(*definition,
                     Yaml<v1::Experiment>("{arms: [A, {name: B, state: " + state + "}]}"), {},
                     {.now = now}));
}

// B is far worse, and is paused for all but the first and last of twenty minutes.
TEST(Report, TheGainLeavesOutTheTimeThatAnArmWasPaused) {
  constexpr Millis kStep = 60 * kSecond;
  const DefinitionPtr definition =
      SetStateOfB(SetStateOfB(TwoArms(), "PAUSED", kStep), "ACTIVE", 19 * kStep);
  Statistics statistics{.running_decisions = 200'000};
  for (int minute = 0; minute < 20; ++minute) {
    if (minute == 0 || minute == 19) {
      CountSums(statistics, minute * kStep, 0, {8000, 800, 800, 800});
      CountSums(statistics, minute * kStep, 1, {2000, 40, 40, 40});
    } else {
      CountSums(statistics, minute * kStep, 0, {10'000, 1000, 1000, 1000});
    }
  }
  // In each of those two minutes an equal split would have had 600 clicks, and not 840.
  EXPECT_NEAR(MakeReport(*definition, statistics, kDay).gain_over_equal_split(), 480, 20);
}

// B is paused for the second half of the only period, so an equal split would have given it a
// quarter.
TEST(Report, TheGainAllowsForAPauseWithinAPeriod) {
  const DefinitionPtr definition =
      SetStateOfB(SetStateOfB(TwoArms(), "PAUSED", 512), "ACTIVE", 1024);
  Statistics statistics{.running_decisions = 100'000};
  statistics.history.At(0, 1023);
  CountSums(statistics, 0, 0, {90'000, 9000, 9000, 9000});
  CountSums(statistics, 0, 1, {10'000, 200, 200, 200});
  EXPECT_NEAR(MakeReport(*definition, statistics, kDay).gain_over_equal_split(), 9200 - 8000, 30);
}

// B is better on average, 6% to 5.5%, but is served mostly on the poor placement.
TEST(Report, AFewTargetedDecisionsLeaveTheCorrectionForContexts) {
  Statistics statistics{.running_decisions = 220'001};
  const auto serve = [&](int arm, uint16_t dimension, int64_t count, int64_t clicks,
                         const ArmShares& peers = {}) {
    const std::vector<uint16_t> context{0, dimension};
    const Trial trial{.arm = arm, .context = context, .peers = peers};
    for (int i = 0; i < count; ++i) statistics.Expose(trial, /*confirmed=*/false);
    const auto sum = static_cast<double>(clicks);
    statistics.Learn(trial, {count, clicks, sum, sum});
  };
  serve(0, 1, 100'000, 10'000);
  serve(1, 1, 10'000, 900);
  serve(0, 2, 10'000, 100);
  serve(1, 2, 100'000, 3000);
  serve(0, 1, 1, 0, {ArmShare::Of(0, 0.5), ArmShare::Of(1, 0.5)});
  const v1::Report report =
      MakeReport(*TwoArms("features: [{name: at, categories: [top, side]}]"), statistics, 0);
  EXPECT_NEAR(report.arms(0).estimate().mean(), 0.055, 0.003);
  EXPECT_NEAR(report.arms(1).estimate().mean(), 0.06, 0.003);
  EXPECT_GT(report.arms(1).probability_best(), 0.5);
}

// A falls below B at the end, when B has too little traffic to prove it.
TEST(Report, ASuspectedChangeLowersTheProbabilityAndWidensTheInterval) {
  const v1::Report report = ReportOn(
      [](double t) { return t < 0.3 ? 0.5 : 1; },
      [](int arm, double t) { return arm == 0 && t < 0.98 ? 0.02
                                     : arm == 0           ? 0.008
                                                          : 0.012; }, 1);
  EXPECT_LT(report.arms(0).probability_best(), 0.9);
  EXPECT_LT(report.arms(0).estimate().low(), 0.012);
}

TEST(Report, WarnsOfOneDominantRewardAndDoesNotFollowIt) {
  const DefinitionPtr definition = TwoArms("reward: {kind: REVENUE}");
  Statistics statistics = WithClicks(0, 0);
  for (int i = 0; i < 450; ++i)
    CountReward(*definition, {.arm = i < 400 ? 0 : 1}, 50, 0, statistics);
  EXPECT_THAT(MakeReport(*definition, statistics, 0).warnings(), testing::IsEmpty());

  CountReward(*definition, {.arm = 1}, 1e9, 0, statistics);
  const v1::Report report = MakeReport(*definition, statistics, 0);
  EXPECT_THAT(
      report.warnings(),
      testing::ElementsAre(HasSubstr("One reward of 1e+09 makes up much of the sum of \"B\"")));
  EXPECT_EQ(report.arms(1).reward_sum(), 1e9 + 2500);
  EXPECT_GT(report.arms(0).probability_best(), 0.9);
}

TEST(Report, RewardsThatAreAllZeroGiveNoEstimateAndNoGain) {
  for (const std::string kind : {"CLICK", "REVENUE", "SCORE"}) {
    Statistics statistics{.running_decisions = 1000};
    CountSums(statistics, 0, 0, {900, 900, 0, 0});
    CountSums(statistics, 0, 1, {100, 100, 0, 0});
    const v1::Report report = MakeReport(*TwoArms("reward: {kind: " + kind + "}"), statistics, 0);
    EXPECT_FALSE(report.has_gain_low()) << kind;
    EXPECT_EQ(report.gain_over_equal_split(), 0) << kind;
    EXPECT_FALSE(report.arms(0).has_estimate()) << kind;
    EXPECT_THAT(report.verdict(), HasSubstr("every reward so far is 0")) << kind;
  }
}

TEST(Report, SeveralEventsMayAddUpToMoreThanTheLimitOfOne) {
  Statistics statistics;
  CountSums(statistics, 0, 0, {100, 100, 2400, 57'600});
  statistics.repeats[0].rewards = 200;
  const DefinitionPtr definition = TwoArms("reward: {kind: REVENUE, max: 10}");
  EXPECT_NEAR(MakeReport(*definition, statistics, 1).arms(0).estimate().mean(), 24, 2);
}

TEST(Report, TheTrafficThatAVerdictNeedsIgnoresWhatAResetForgot) {
  Statistics statistics = WithClicks(500, 480);
  const int64_t needed = MakeReport(*TwoArms(), statistics, 1).race().decisions_needed();
  ASSERT_GT(needed, 0);
  statistics.running_decisions += 10'000'000;
  statistics.unlearned[0].selections = 10'000'000;
  EXPECT_EQ(MakeReport(*TwoArms(), statistics, 1).race().decisions_needed(), needed);
}

TEST(Report, ARetractionDoesNotUndoAWinnerThatAnOperatorNamed) {
  Statistics statistics = WithClicks(100, 500);
  statistics.retracted[0] = {.rewards = 1, .sum = 1};
  const auto warnings = [&](NamedBy named_by) {
    return MakeReport(*Must(Stop(*TwoArms(), "A", 1, named_by)), statistics, 1).warnings();
  };
  const auto undone = testing::Contains(HasSubstr("no longer holds"));
  EXPECT_THAT(warnings(NamedBy::kLastRewards), undone);
  EXPECT_THAT(warnings(NamedBy::kOperator), Not(undone));
}

}  // namespace
}  // namespace banditd
