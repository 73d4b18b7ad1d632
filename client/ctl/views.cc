#include "client/ctl/views.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "client/ctl/table.h"
#include "server/base/text.h"
#include "server/engine/definition/describe.h"
#include "server/engine/definition/validation.h"

namespace banditd {
namespace {

// A payload is shortened to about what fits on one line of a table.
constexpr size_t kShownPayloadBytes = 60;

std::string ShowSum(double sum) {
  return std::abs(sum) >= 1000 && std::abs(sum) < 1e18 ? FormatCount(std::llround(sum))
                                                       : absl::StrFormat("%.5g", sum);
}

std::string ShowSegments(const v1::Report& report) {
  Table table{{"FEATURE", "SEGMENT", "SEEN", "LEADER", "ESTIMATE", "P(BEST)"}};
  for (const v1::Segment& segment : report.segments()) {
    table.push_back({segment.feature(), segment.value(), FormatCount(segment.observations()),
                     segment.leader(), ShowMean(segment.mean_reward()),
                     ShowPercent(segment.probability_best())});
  }
  return report.segments().empty() ? "" : Render(table, "llrlrr") + "\n";
}

// Removes a column that has nothing below its heading.
void DropEmptyColumn(ptrdiff_t column, Table& table) {
  if (std::any_of(table.begin() + 1, table.end(),
                  [&](const auto& row) { return !row[column].empty(); }))
    return;
  for (auto& row : table) row.erase(row.begin() + column);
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

std::string InWords(absl::string_view name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"_", " "}});
}

std::string ShowState(const v1::Experiment& experiment) {
  std::string serving = "the policy decides";
  if (experiment.state() == v1::Experiment::PAUSED) serving = "the fallback is served";
  if (experiment.state() == v1::Experiment::STOPPED) {
    serving = experiment.winner().empty()
                  ? "the leader is served, and wins once the window has closed"
                  : experiment.winner() + " is served";
  }
  const auto winner = std::ranges::find(experiment.arms(), experiment.winner(), &v1::Arm::name);
  if (winner != experiment.arms().end() && winner->state() != v1::Arm::ACTIVE)
    serving = winner->name() + " won but is not active, so the best active arm is served";
  return absl::StrCat(experiment.name(), " is ", v1::Experiment::State_Name(experiment.state()),
                      ": ", serving);
}

std::string ShowMean(double mean) {
  return std::abs(mean) >= 1000 ? ShowSum(mean) : absl::StrFormat("%.4g", mean);
}

std::string ShowPercent(double share) { return absl::StrFormat("%.1f%%", 100 * share); }

std::string ShowTime(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%SZ", absl::FromUnixSeconds(time.seconds()),
                          absl::UTCTimeZone());
}

std::string ShowExperiment(const v1::Experiment& experiment) {
  Table settings{{"experiment", experiment.name()},
                 {"state", std::string(v1::Experiment::State_Name(experiment.state()))},
                 {"policy", DescribePolicy(experiment.policy())},
                 {"reward", DescribeReward(experiment.reward())},
                 {"stops", DescribeStopping(experiment)}};
  for (const v1::Feature& feature : experiment.features()) {
    const std::string kind =
        feature.categories().empty() ? "a number" : absl::StrJoin(feature.categories(), ", ");
    settings.push_back(
        {"feature", absl::StrCat(feature.name(), ": ", Shorten(kind, kShownPayloadBytes))});
  }
  for (const v1::Metric& metric : experiment.metrics())
    settings.push_back({"metric", absl::StrCat(metric.name(), ": ", DescribeMetric(metric))});
  if (experiment.holdout().share() > 0)
    settings.push_back({"holdout", DescribeHoldout(experiment.holdout())});
  for (const v1::Budget& budget : experiment.budgets())
    settings.push_back({"budget", absl::StrCat(NameBudget(budget), ": ", DescribeBudget(budget))});
  if (!experiment.time_zone().empty()) settings.push_back({"time zone", experiment.time_zone()});
  if (experiment.sticky()) settings.push_back({"sticky", "a returning visitor keeps their arm"});
  if (!experiment.winner().empty()) settings.push_back({"winner", experiment.winner()});
  Table arms{{"ARM", "STATE", "PRIOR", "DELIVERY", "URL", "PAYLOAD"}};
  bool has_fallback = false;
  for (const v1::Arm& arm : experiment.arms()) {
    const bool is_fallback = arm.state() == v1::Arm::ACTIVE && !std::exchange(has_fallback, true);
    arms.push_back({arm.name(),
                    absl::StrCat(v1::Arm::State_Name(arm.state()), is_fallback ? ", fallback" : ""),
                    DescribePrior(arm), DescribeDelivery(arm), arm.url(),
                    Shorten(arm.payload(), kShownPayloadBytes)});
  }
  for (const ptrdiff_t column : {4, 3, 2}) DropEmptyColumn(column, arms);
  return Render(settings, "ll") + "\n" + Render(arms, "llllll");
}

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

std::string ShowDifferences(const v1::Experiment& before, const v1::Experiment& after) {
  const std::vector<std::string> lines = Differences(before, after);
  std::string text =
      after.name() + (before.etag() == after.etag() ? ": unchanged\n" : ": updated\n");
  for (const std::string& line : lines) absl::StrAppend(&text, "  ", line, "\n");
  const auto winner = std::ranges::find(after.arms(), after.winner(), &v1::Arm::name);
  if (CountActiveArms(after) == 0) {
    text += "Warning: no arm is active, so every request gets NO_ELIGIBLE_ARM.\n";
  } else if (winner != after.arms().end() && winner->state() != v1::Arm::ACTIVE) {
    text += "Warning: the winner is not active, so the best active arm is served.\n";
  }
  return text;
}

}  // namespace banditd
