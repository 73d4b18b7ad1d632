#include "server/engine/report/report.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/base/text.h"
#include "server/engine/definition/describe.h"
#include "server/engine/definition/leader.h"
#include "server/engine/report/analysis.h"
#include "server/engine/report/delivery.h"
#include "server/engine/report/lift_sentence.h"
#include "server/engine/report/metrics.h"
#include "server/engine/report/race.h"
#include "server/engine/report/segments.h"
#include "server/engine/report/verdict.h"
#include "server/engine/report/warnings.h"
#include "server/policy/plans/policy.h"
#include "server/policy/plans/schedule.h"

namespace banditd {
namespace {

void CopyAssessment(const Assessment::Arm& assessed, v1::ArmReport& arm) {
  arm.set_probability_best(assessed.probability_best);
  arm.set_pending_selections(assessed.pending_selections);
  arm.set_comparison_group(assessed.comparison_group);
  if (assessed.estimate) *arm.mutable_estimate() = ToMessage(*assessed.estimate);
}

// A reset keeps the count of decisions, so this goes by the selections, which not every decision
// becomes.
double DecisionsLearnedFrom(const Statistics& statistics) {
  return static_cast<double>(statistics.running_decisions + statistics.other_decisions) *
         static_cast<double>(statistics.learned.Total().selections) /
         static_cast<double>(std::max<int64_t>(statistics.Raw().Total().selections, 1));
}

// Returns whether rewards have been retracted, and the rest no longer make the final winner.
bool IsWinnerUndone(const Definition& definition, const Statistics& statistics) {
  const int winner = definition.FindActive(definition.experiment().winner());
  // After a reset, the data that made the winner are gone.
  if (winner == kNoArm || statistics.retracted.empty() || definition.record().winner_named() ||
      definition.IsReset(winner, ToMillis(definition.experiment().stop_time())))
    return false;
  const auto plan = MakePlan(definition.MakePolicyInput(statistics, statistics.as_of));
  return winner != (definition.record().winner_proven() ? plan->ProvenWinner()
                                                        : LeaderOf(*plan, definition, statistics));
}

}  // namespace

v1::Report MakeReport(const Definition& definition, const Statistics& statistics, Millis now) {
  const v1::Experiment& experiment = definition.experiment();
  const v1::Reward::Kind kind = experiment.reward().kind();
  const Analysis analysis(definition, experiment, statistics, now);
  const Assessment& assessment = analysis.assessment();
  const ArmSums raw = statistics.Raw();
  const Sums total = raw.Total();

  v1::Report report;
  const std::optional<Crossover> crossover =
      analysis.contexts() != nullptr && !definition.active().empty()
          ? AddSegments(definition, analysis.input(), *analysis.contexts(), report)
          : std::nullopt;
  report.set_name(experiment.name());
  report.set_state(experiment.state());
  report.set_etag(experiment.etag());
  report.set_settings(absl::StrCat("Policy: ", DescribePolicy(experiment.policy()),
                                   ". Reward: ", DescribeReward(experiment.reward()),
                                   ". Stops: ", DescribeStopping(experiment), "."));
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
    report.set_winner(definition.arm(LeaderOf(*plan, definition, statistics)).name());
  }
  report.set_decisions(statistics.running_decisions + statistics.other_decisions);
  report.set_running_decisions(statistics.running_decisions);
  report.set_stop_after_decisions(experiment.stop_after_decisions());
  SetRawFigures(kind, total, {}, statistics.retracted.Total(), report);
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
    SetRawFigures(kind, sums, statistics.repeats.Get(number), statistics.retracted.Get(number),
                  arm);
    arm.set_observations(static_cast<int64_t>(CountValues(kind, sums)));
    arm.set_share(static_cast<double>(sums.selections) /
                  static_cast<double>(std::max<int64_t>(total.selections, 1)));
    CopyAssessment(assessment.arms[number], arm);
  }
  AddDelivery(definition, statistics, now, analysis.input().bids, report);
  if (assessment.race && !crossover &&
      assessment.arms[assessment.race->leader].probability_best < kClearProbability)
    *report.mutable_race() =
        MakeRace(definition, *assessment.race, DecisionsLearnedFrom(statistics));

  const bool undone = IsWinnerUndone(definition, statistics);
  SetVerdict(definition, crossover, definition.record().winner_proven() && !undone, report);
  const Lift lift = Lift::Of(kind, statistics.lift);
  if (lift.estimate) *report.mutable_lift() = ToMessage(*lift.estimate);
  const bool has_bids = std::ranges::any_of(report.arms(), &v1::ArmReport::has_bid);
  if (const std::string sentence = DescribeLift(definition, lift, has_bids); !sentence.empty())
    absl::StrAppend(report.mutable_verdict(), " ", sentence);

  if (undone) {
    report.add_warnings(
        absl::StrCat("Rewards have been retracted, and on those that remain the winner, ",
                     Quote(experiment.winner()),
                     ", no longer holds. It is still served; resume the experiment, or stop it "
                     "with another winner."));
  }
  AddWarnings(definition, statistics, assessment, report);
  AddMetrics(definition, statistics, now, report);
  return report;
}

}  // namespace banditd
