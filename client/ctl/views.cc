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

std::string ShowSum(double sum) {
  return std::abs(sum) >= 1000 && std::abs(sum) < 1e18 ? FormatCount(std::llround(sum))
                                                       : absl::StrFormat("%.5g", sum);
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
