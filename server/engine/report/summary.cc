#include "server/engine/report/summary.h"

#include <algorithm>

#include "server/base/proto_time.h"
#include "server/engine/definition/describe.h"
#include "server/engine/report/report.h"
#include "server/engine/report/verdict.h"

namespace banditd {
namespace {

void SetRecentTraffic(const Statistics& statistics, Millis now, v1::Summary& summary) {
  const SumMap<int, Sums> hours = statistics.RecentHours();
  for (int age = kRecentHours - 1; age >= 0; --age) {
    const Sums& sums = hours.Get(static_cast<int>(now / kHour) - age);
    summary.add_hourly_selections(sums.selections);
    summary.set_recent_selections(summary.recent_selections() + sums.selections);
    summary.set_recent_rewards(summary.recent_rewards() + sums.rewards);
  }
  if (summary.recent_selections() == 0) summary.clear_hourly_selections();
}

// The higher, the more a budget needs a look.
std::tuple<bool, bool, double> Urgency(const v1::BudgetReport& budget) {
  return {budget.status() == v1::BudgetReport::BEHIND, budget.status() != v1::BudgetReport::ENDED,
          budget.limit() > 0 ? (budget.used() + budget.pending()) / budget.limit() : 1};
}

}  // namespace

v1::Summary MakeSummary(const Definition& definition, const Statistics& statistics, Millis now) {
  const v1::Report report = MakeReport(definition, statistics, now);
  v1::Summary summary;
  summary.set_name(report.name());
  *summary.mutable_time() = ToTimestamp(now);
  summary.set_state(report.state());
  *summary.mutable_create_time() = definition.experiment().create_time();
  summary.set_active_arms(static_cast<int>(definition.active().size()));
  summary.set_policy(DescribePolicy(definition.experiment().policy()));

  summary.set_decisions(report.decisions());
  summary.set_rewards(report.retracted_rewards());
  summary.set_reward_sum(report.reward_sum());
  SetRecentTraffic(statistics, now, summary);

  summary.set_leader(report.leader());
  summary.set_winner_final(report.winner_final());
  for (const v1::ArmReport& arm : report.arms()) {
    summary.set_rewards(summary.rewards() + arm.rewards());
    if (arm.name() == report.leader()) summary.set_probability_best(arm.probability_best());
  }
  summary.set_clear(summary.probability_best() >= kClearProbability);

  summary.set_budgets(report.budgets_size());
  if (!report.budgets().empty())
    *summary.mutable_budget() = *std::ranges::max_element(report.budgets(), {}, Urgency);
  summary.set_warnings(report.warnings_size());
  if (!report.warnings().empty()) summary.set_warning(report.warnings(0));
  return summary;
}

int64_t SortKey(const v1::Summary& summary, v1::ListSummariesRequest::Order order) {
  switch (order) {
    case v1::ListSummariesRequest::RECENT_SELECTIONS:
      return summary.recent_selections();
    case v1::ListSummariesRequest::WARNINGS:
      return summary.warnings();
    case v1::ListSummariesRequest::CREATE_TIME:
      return ToMillis(summary.create_time());
    default:
      return 0;
  }
}

}  // namespace banditd
