#include "client/ctl/report_view.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/ctl/table.h"
#include "client/ctl/views.h"
#include "server/base/text.h"
#include "server/engine/definition/describe.h"

namespace banditd {
namespace {

std::string ShowSegments(const v1::Report& report) {
  Table table{{"FEATURE", "SEGMENT", "SEEN", "LEADER", "ESTIMATE", "P(BEST)"}};
  for (const v1::Segment& segment : report.segments()) {
    table.push_back({segment.feature(), segment.value(), FormatCount(segment.observations()),
                     segment.leader(), ShowMean(segment.mean_reward()),
                     ShowPercent(segment.probability_best())});
  }
  return report.segments().empty() ? "" : Render(table, "llrlrr") + "\n";
}

std::string ShowStatus(const v1::BudgetReport& budget) {
  const bool is_forfeited = budget.status() == v1::BudgetReport::USED_UP &&
                            budget.budget().has_selections() && budget.leased() >= 1;
  return InWords(v1::BudgetReport::Status_Name(budget.status())) +
         (is_forfeited
              ? ", but for " + ShowSum(budget.leased()) + " leased to a server that is gone or idle"
              : "");
}

std::string ShowBudgets(const v1::Report& report) {
  if (report.budgets().empty()) return "";
  Table table{{"BUDGET", "PACING", "LIMIT", "USED", "EXPECTED", "STATUS"}};
  for (const v1::BudgetReport& budget : report.budgets()) {
    table.push_back({NameBudget(budget.budget()),
                     std::string(v1::Budget::Pacing_Name(budget.budget().pacing())),
                     ShowSum(budget.limit()), ShowSum(budget.used()),
                     budget.budget().has_spend() ? ShowMean(budget.pending()) : "-",
                     ShowStatus(budget)});
  }
  return Render(table, "llrrrl") + "\n";
}

std::string ShowInterval(const v1::Estimate& estimate) {
  return ShowMean(estimate.low()) + " to " + ShowMean(estimate.high());
}

// `figures` is a Report or a MetricReport, and `what` is its name.
template <typename Figures>
std::string ShowRetracted(const Figures& figures, const std::string& what) {
  if (figures.retracted_rewards() == 0) return "";
  return absl::StrCat("Retracted from ", what,
                      ", and in no figure above: ", FormatCount(figures.retracted_rewards()),
                      ", with a sum of ", ShowSum(figures.retracted_sum()), ".\n");
}

std::string ShowMetrics(const v1::Report& report) {
  if (report.metrics().empty()) return "";
  Table table{{"METRIC", "ARM", "REWARDS", "SUM", "MEAN", "ESTIMATE", "95% INTERVAL"}};
  std::string notes;
  for (int i = 0; i < report.metrics_size(); ++i) {
    const v1::MetricReport& all = report.metrics(i);
    for (const v1::ArmReport& arm : report.arms()) {
      const v1::MetricReport& own = arm.metrics(i);
      table.push_back({all.name(), arm.name(), FormatCount(own.rewards()),
                       ShowSum(own.reward_sum()),
                       arm.selections() > 0 ? ShowMean(own.mean_reward()) : "-",
                       own.has_estimate() ? ShowMean(own.estimate().mean()) : "-",
                       own.has_estimate() ? ShowInterval(own.estimate()) : "-"});
    }
    if (all.has_lift()) {
      absl::StrAppendFormat(&notes, "Lift of %s over the holdout: %+.1f%% (%+.1f%% to %+.1f%%).\n",
                            all.name(), 100 * all.lift().mean(), 100 * all.lift().low(),
                            100 * all.lift().high());
    }
    notes += ShowRetracted(all, all.name());
  }
  return absl::StrCat(Render(table, "llrrrrr"), "\n", notes, notes.empty() ? "" : "\n");
}

std::string ShowGain(const v1::Report& report) {
  if (!report.has_gain_low()) return "";
  const std::string interval = absl::StrCat("95% interval ", ShowMean(report.gain_low()), " to ",
                                            ShowMean(report.gain_high()));
  if (report.gain_low() <= 0 && report.gain_high() >= 0)
    return absl::StrCat("The gain over an equal split is not certain yet (", interval,
                        " in reward).\n");
  const double gain = report.gain_over_equal_split();
  const double equal_split = report.reward_sum() - gain;
  return absl::StrCat("Estimated gain over an equal split: ", ShowMean(gain),
                      gain < 0 ? " in reward, before any bids (" : " in reward (",
                      equal_split > 0 ? absl::StrFormat("%+.1f%%; ", 100 * gain / equal_split) : "",
                      interval, ").\n");
}

std::string ShowStatusLine(const v1::Report& report) {
  std::string line = absl::StrCat(report.name(), ": ", v1::Experiment::State_Name(report.state()),
                                  ", ", FormatCount(report.decisions()),
                                  report.decisions() == 1 ? " decision" : " decisions");
  if (report.has_epsilon()) absl::StrAppendFormat(&line, ", epsilon %.4g", report.epsilon());
  if (report.state() != v1::Experiment::STOPPED && report.stop_after_decisions() > 0) {
    absl::StrAppend(&line, ", stops after ", FormatCount(report.stop_after_decisions()));
  }
  return line;
}

}  // namespace

std::string ShowReport(const v1::Report& report) {
  Table arms{{"ARM", "SELECTIONS", "SHARE", "PENDING", "REWARDS", "SUM", "MEAN", "ESTIMATE",
              "95% INTERVAL", "P(BEST)", "BID", "SPEND", "NOT SERVED"}};
  const bool has_bids = std::ranges::any_of(report.arms(), &v1::ArmReport::has_bid);
  for (const v1::ArmReport& arm : report.arms()) {
    const v1::Estimate& estimate = arm.estimate();
    arms.push_back({arm.name(), FormatCount(arm.selections()), ShowPercent(arm.share()),
                    FormatCount(std::llround(arm.pending_selections())), FormatCount(arm.rewards()),
                    ShowSum(arm.reward_sum()),
                    arm.observations() > 0 ? ShowMean(arm.mean_reward()) : "-",
                    arm.has_estimate() ? ShowMean(estimate.mean()) : "-",
                    arm.has_estimate() ? ShowInterval(estimate) : "-",
                    arm.state() == v1::Arm::ACTIVE ? ShowPercent(arm.probability_best())
                                                   : std::string(v1::Arm::State_Name(arm.state())),
                    arm.has_bid() ? ShowMean(arm.bid()) : "", has_bids ? ShowSum(arm.spend()) : "",
                    arm.withheld() == v1::ArmReport::WITHHELD_UNSPECIFIED
                        ? ""
                        : InWords(v1::ArmReport::Withheld_Name(arm.withheld()))});
  }
  for (const int column : {12, 11, 10}) DropEmptyColumn(column, arms);
  std::string text =
      absl::StrCat(ShowStatusLine(report), "\n\n", Render(arms, "lrrrrrrrrrrrr"), "\n",
                   ShowBudgets(report), ShowSegments(report), ShowMetrics(report), report.verdict(),
                   "\n", ShowGain(report), ShowRetracted(report, "the rewards"));
  if (report.skipped_names() > 0) {
    absl::StrAppend(&text, "Times that a request named an unknown or inactive arm: ",
                    FormatCount(report.skipped_names()), ".\n");
  }
  for (const std::string& warning : report.warnings())
    absl::StrAppend(&text, "Warning: ", warning, "\n");
  return text;
}

}  // namespace banditd
