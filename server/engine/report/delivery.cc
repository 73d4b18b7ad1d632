#include "server/engine/report/delivery.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "server/base/text.h"
#include "server/engine/definition/describe.h"
#include "server/engine/delivery/budget_state.h"
#include "server/engine/delivery/traffic_shape.h"

namespace banditd {
namespace {

// These are judgements. A budget's pace is taken over this part of its time, and at most six hours.
constexpr Millis kPaceParts = 20;
constexpr Millis kMaxPaceSpan = 6 * kHour;
// It is behind if it delivered under this share of what was due, beyond two bands.
constexpr double kBehindShare = 0.9;
// A goal that gets this share of its limit is met.
constexpr double kGoalShare = 0.99;
constexpr int kMaxBudgetWarnings = 10;

// Returns what a budget's arms have delivered since `from`, with spend as it is expected to end.
double DeliveredSince(const Campaign::Budget& budget, const DeliverySums& delivery, double rate,
                      Millis from, Millis now) {
  double delivered = 0;
  for (const auto& [key, arms] : delivery.recent) {
    const Millis end = RecentEnd(key.first, now);
    if (end <= std::max(from, key.first)) continue;
    const Delivered sums = SumOf(budget, arms);
    delivered +=
        (budget.is_spend ? rate * sums.bids : sums.decisions) *
        std::min(1.0, static_cast<double>(end - from) / static_cast<double>(end - key.first));
  }
  return delivered;
}

// A price that has gone as low as it can and still delivers too little shows here as a shortfall.
void SetPace(const Definition& definition, const Campaign::Budget& budget, const BudgetState& state,
             const DeliverySums& delivery, const TrafficShape& shape, double rate, Millis now,
             v1::BudgetReport& report) {
  const Millis span = std::min((state.end - state.start) / kPaceParts, kMaxPaceSpan);
  const Millis from =
      std::max({now - span, state.start, ToMillis(definition.experiment().update_time())});
  const double delivered = DeliveredSince(budget, delivery, rate, from, now);
  const double due = (state.left() + delivered) * shape.Expected(from, now) /
                     std::max(shape.Expected(from, state.end), 1.0);
  const bool behind = delivered + 2 * state.Band() < kBehindShare * due;
  report.set_status(behind ? v1::BudgetReport::BEHIND : v1::BudgetReport::ON_PACE);
  if (behind) report.set_projected(state.used + state.pending + state.left() * delivered / due);
}

// Returns "" unless the budget is a goal that is being missed, or has been.
std::string WarnOfGoal(const Definition& definition, const Campaign::Budget& budget,
                       const v1::BudgetReport& report) {
  if (budget.is_spend || !budget.even) return "";
  const auto out_of_limit = [&](double amount) {
    return absl::StrCat(FormatCount(std::llround(amount)), " of ",
                        FormatCount(std::llround(report.limit())));
  };
  const std::string goal = absl::StrCat("the goal (", NameBudget(report.budget()), ")");
  if (report.status() == v1::BudgetReport::ENDED && !budget.daily &&
      report.used() < kGoalShare * report.limit())
    return absl::StrCat("Time ran out for ", goal, ", which got ", out_of_limit(report.used()),
                        ".");
  if (report.status() != v1::BudgetReport::BEHIND) return "";
  const bool is_paused = std::ranges::none_of(
      budget.arms, [&](int arm) { return definition.arm(arm).state() == v1::Arm::ACTIVE; });
  const char* cause = definition.state() != v1::Experiment::RUNNING
                          ? "An experiment that is not running"
                      : is_paused ? "A paused arm"
                                  : "The traffic";
  return absl::StrCat(cause, " cannot fill ", goal, ": at the recent pace it gets about ",
                      out_of_limit(report.projected()), ".");
}

void AddBudgets(const Definition& definition, const Statistics& statistics, Millis now,
                v1::Report& report) {
  const Campaign& campaign = definition.campaign();
  const std::vector<SpendForecast> forecasts = ForecastSpend(definition, statistics, now);
  const TrafficShape shape(statistics.delivery, now);
  for (int i = 0, warned = 0; i < std::ssize(forecasts); ++i) {
    const Campaign::Budget& budget = campaign.budgets()[i];
    const BudgetState state =
        BudgetState::Of(campaign, budget, campaign.DayOf(now), statistics.delivery, forecasts[i]);
    v1::BudgetReport& out = *report.add_budgets();
    *out.mutable_budget() = definition.experiment().budgets(i);
    out.set_limit(state.limit);
    out.set_used(state.used);
    // A forecast never quite reaches 0, so a trace is left out.
    out.set_pending(state.pending < 1e-4 * state.limit ? 0 : state.pending);
    out.set_leased(state.leased);
    if (state.IsBlocked(budget, now)) {
      out.set_status(state.IsUsedUp(budget, now) ? v1::BudgetReport::USED_UP
                                                 : v1::BudgetReport::RESERVED);
    } else if (now >= budget.end) {
      out.set_status(v1::BudgetReport::ENDED);
    } else if (now < budget.start) {
      out.set_status(v1::BudgetReport::NOT_STARTED);
    } else if (budget.even) {
      SetPace(definition, budget, state, statistics.delivery, shape, forecasts[i].rate, now, out);
    } else {
      out.set_status(v1::BudgetReport::OPEN);
    }
    if (const std::string warning = WarnOfGoal(definition, budget, out);
        !warning.empty() && ++warned <= kMaxBudgetWarnings)
      report.add_warnings(warning);
  }
}

// Returns the sums of the latest day that had any bids or decisions.
const ArmDeliveries& LatestDay(const DeliverySums& delivery) {
  for (auto day = delivery.days.end(); day != delivery.days.begin();) {
    if (!(--day)->second.empty()) return day->second;
  }
  return delivery.total;
}

v1::ArmReport::Withheld WhyWithheld(const Campaign::Arm& arm, const Delivered& latest, Millis now,
                                    const v1::Report& report) {
  const auto has_budget = [&](v1::BudgetReport::Status status) {
    return std::ranges::any_of(
        arm.budgets, [&](int budget) { return report.budgets(budget).status() == status; });
  };
  if (now < arm.start) return v1::ArmReport::NOT_STARTED;
  if (now >= arm.end) return v1::ArmReport::ENDED;
  if (has_budget(v1::BudgetReport::USED_UP)) return v1::ArmReport::BUDGET_USED_UP;
  if (has_budget(v1::BudgetReport::RESERVED)) return v1::ArmReport::BUDGET_RESERVED;
  if (!arm.bid && latest.unbid > 0 && latest.quotes == 0 && latest.decisions == 0)
    return v1::ArmReport::NO_BID;
  return v1::ArmReport::WITHHELD_UNSPECIFIED;
}

}  // namespace

void AddDelivery(const Definition& definition, const Statistics& statistics, Millis now,
                 std::span<const double> bids, v1::Report& report) {
  const DeliverySums& delivery = statistics.delivery;
  if (!definition.campaign().budgets().empty()) AddBudgets(definition, statistics, now, report);
  if (definition.confirms_impressions() &&
      !std::ranges::all_of(definition.campaign().budgets(), &Campaign::Budget::is_spend))
    report.add_warnings(
        "Budgets of selections count decisions, whether or not an impression followed.");
  const ArmDeliveries& latest = LatestDay(delivery);
  for (int i = 0; i < report.arms_size(); ++i) {
    const int number = definition.record().numbers(i);
    v1::ArmReport& arm = *report.mutable_arms(i);
    if (const Delivered& sums = delivery.total.Get(number); sums.rewards > 0)
      arm.set_spend(sums.spend);
    if (arm.state() != v1::Arm::ACTIVE) continue;
    arm.set_withheld(
        WhyWithheld(definition.campaign().arm(number), latest.Get(number), now, report));
    if (!bids.empty() && arm.withheld() != v1::ArmReport::NO_BID) arm.set_bid(bids[number]);
  }

  report.set_missing_bids(std::llround(std::min(delivery.total.Total().unbid, 1e18)));
  if (latest.Total().unbid <= 0 || definition.campaign().has_bids()) return;
  const auto& most =
      *std::ranges::max_element(latest, {}, [](const auto& entry) { return entry.second.unbid; });
  report.add_warnings(absl::StrCat("Arms with no bid were left out of requests (",
                                   FormatCount(report.missing_bids()), " in all), lately ",
                                   Quote(definition.arm(most.first).name()),
                                   " most often. Send a bid for each eligible arm, or store one."));
}

}  // namespace banditd
