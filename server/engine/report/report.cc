#include "server/engine/report/report.h"

#include <algorithm>

#include "server/engine/report/race.h"
#include "server/engine/report/segments.h"
#include "server/engine/report/verdict.h"
#include "server/engine/report/warnings.h"
#include "server/policy/models/assessment.h"
#include "server/policy/models/reward_scale.h"
#include "server/policy/plans/epsilon_greedy.h"
#include "server/policy/plans/policy.h"
#include "server/policy/plans/schedule.h"

namespace banditd {
namespace {

void CopyAssessment(const Assessment::Arm& assessed, v1::ArmReport& arm) {
  arm.set_probability_best(assessed.probability_best);
  arm.set_pending_selections(assessed.pending_selections);
  arm.set_comparison_group(assessed.comparison_group);
  if (!assessed.estimate) return;
  arm.mutable_estimate()->set_mean(assessed.estimate->mean);
  arm.mutable_estimate()->set_low(assessed.estimate->low);
  arm.mutable_estimate()->set_high(assessed.estimate->high);
}

}  // namespace

v1::Report MakeReport(const Definition& definition, const Statistics& statistics, Millis now) {
  const v1::Experiment& experiment = definition.experiment();
  const v1::Reward::Kind kind = experiment.reward().kind();
  const std::optional<Statistics> winsorized = Winsorize(statistics);
  const PolicyInput input = definition.MakePolicyInput(winsorized ? *winsorized : statistics,
                                                       std::max(now, statistics.as_of));
  const DelayModel delays(input);
  std::optional<ContextModel> contexts;
  if (definition.contextual() && statistics.learned.Total().squares > 0)
    contexts.emplace(input, delays, BaseRatePrior::kWeak);
  const Assessment assessment = Assessment::Of(
      input, delays, contexts ? SelectionBias::Of(input, contexts->linear()) : SelectionBias());
  ArmSums raw = statistics.learned;
  raw += statistics.raw_only;
  const Sums total = raw.Total();

  v1::Report report;
  const std::optional<Crossover> crossover = contexts && !input.active.empty()
                                                 ? AddSegments(definition, input, *contexts, report)
                                                 : std::nullopt;
  report.set_name(experiment.name());
  report.set_state(experiment.state());
  if (experiment.policy().has_epsilon_greedy()) {
    report.set_epsilon(EpsilonAt(experiment.policy().epsilon_greedy(),
                                 static_cast<int>(definition.active().size()),
                                 statistics.running_decisions));
  }
  report.set_winner(experiment.winner());
  report.set_winner_final(!experiment.winner().empty());
  if (experiment.state() == v1::Experiment::STOPPED && !report.winner_final() &&
      !definition.active().empty()) {
    const auto plan = MakePlan(definition.MakePolicyInput(statistics, statistics.as_of));
    report.set_winner(definition.arm(plan->Leader({.arms = definition.active()})).name());
  }
  report.set_decisions(statistics.running_decisions + statistics.other_decisions);
  report.set_running_decisions(statistics.running_decisions);
  report.set_stop_after_decisions(experiment.stop_after_decisions());
  report.set_reward_sum(total.sum);
  report.set_mean_reward(MeanReward(kind, total).value_or(0));
  if (assessment.gain) {
    report.set_gain_over_equal_split(assessment.gain->mean);
    report.set_gain_low(assessment.gain->low);
    report.set_gain_high(assessment.gain->high);
  }
  report.set_expired_rewards(statistics.expired_rewards);
  report.set_skipped_names(statistics.skipped_names);

  for (const int number : definition.record().numbers()) {
    const Sums& sums = raw.Get(number);
    v1::ArmReport& arm = *report.add_arms();
    arm.set_name(definition.arm(number).name());
    arm.set_state(definition.arm(number).state());
    arm.set_selections(sums.selections);
    arm.set_rewards(sums.rewards);
    arm.set_reward_sum(sums.sum);
    arm.set_mean_reward(MeanReward(kind, sums).value_or(0));
    arm.set_observations(static_cast<int64_t>(CountValues(kind, sums)));
    arm.set_share(static_cast<double>(sums.selections) /
                  static_cast<double>(std::max<int64_t>(total.selections, 1)));
    CopyAssessment(assessment.arms[number], arm);
  }
  if (assessment.race && !crossover &&
      assessment.arms[assessment.race->leader].probability_best < kClearProbability)
    *report.mutable_race() =
        DescribeRace(definition, *assessment.race, statistics.running_decisions);
  report.set_verdict(Verdict(definition, report, crossover));
  AddWarnings(definition, statistics, assessment, report);
  return report;
}

}  // namespace banditd
