#include "server/engine/report/metrics.h"

#include "absl/strings/str_format.h"
#include "server/base/text.h"
#include "server/engine/report/analysis.h"
#include "server/policy/models/lift.h"

namespace banditd {
namespace {

// An arm is clearly ahead if its whole interval is on the better side of the leader's.
void WarnIfBehind(const Definition& definition, const v1::Metric& metric,
                  const Assessment& assessment, int leader, v1::Report& report) {
  const Assessment::Arm& own = assessment.arms[leader];
  if (!own.estimate) return;
  int best = kNoArm;
  double widest = 0;
  double best_mean = 0;
  for (const int number : definition.active()) {
    const Assessment::Arm& arm = assessment.arms[number];
    if (!arm.estimate || arm.comparison_group != own.comparison_group) continue;
    const double gap = metric.lower_is_better() ? own.estimate->low - arm.estimate->high
                                                : arm.estimate->low - own.estimate->high;
    if (gap <= widest) continue;
    widest = gap;
    best = number;
    best_mean = arm.estimate->mean;
  }
  if (best == kNoArm) return;
  report.add_warnings(
      absl::StrFormat("%s leads on the reward, but is clearly behind %s on %s: %.3g against %.3g.",
                      Quote(definition.arm(leader).name()), Quote(definition.arm(best).name()),
                      metric.name(), own.estimate->mean, best_mean));
}

}  // namespace

void AddMetrics(const Definition& definition, const Statistics& statistics, Millis now,
                v1::Report& report) {
  for (const auto& [number, settings, view] : definition.metrics()) {
    const Statistics& sums = statistics.Of(number);
    const ArmSums raw = sums.Raw();
    v1::MetricReport& all = *report.add_metrics();
    all.set_name(settings.name());
    SetRawFigures(settings.kind(), raw.Total(), sums.repeats.Total(), sums.retracted.Total(), all);
    all.set_expired_rewards(sums.expired_rewards);
    const Lift lift = Lift::Of(settings.kind(), sums.lift);
    if (lift.estimate) *all.mutable_lift() = ToMessage(*lift.estimate);
    if (lift.direction == (settings.lower_is_better() ? 1 : -1))
      report.add_warnings("The policy is clearly worse than the holdout on " + settings.name() +
                          ".");

    const Analysis analysis(definition, view, sums, now);
    for (int i = 0; i < report.arms_size(); ++i) {
      const int arm = definition.record().numbers(i);
      v1::MetricReport& own = *report.mutable_arms(i)->add_metrics();
      own.set_name(settings.name());
      SetRawFigures(settings.kind(), raw.Get(arm), sums.repeats.Get(arm), sums.retracted.Get(arm),
                    own);
      if (const auto& estimate = analysis.assessment().arms[arm].estimate)
        *own.mutable_estimate() = ToMessage(*estimate);
    }
    if (const int leader = definition.FindActive(report.leader()); leader != kNoArm)
      WarnIfBehind(definition, settings, analysis.assessment(), leader, report);
  }
}

}  // namespace banditd
