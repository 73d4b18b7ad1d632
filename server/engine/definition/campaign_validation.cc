#include "server/engine/definition/campaign_validation.h"

#include "absl/container/flat_hash_map.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/definition.h"
#include "server/engine/definition/field_checks.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

absl::Status ValidateArm(int index, const v1::Arm& arm) {
  const auto field = [index](const char* name) { return absl::StrCat("arms[", index, "].", name); };
  if (!arm.group().empty()) RETURN_IF_ERROR(CheckLabel(field("group"), arm.group()));
  if (arm.has_bid()) RETURN_IF_ERROR(CheckRange(field("bid"), arm.bid(), 0, kMaxBid));
  for (const auto& [name, time] :
       {std::pair("start_time", &arm.start_time()), std::pair("end_time", &arm.end_time())}) {
    if (!IsTimestamp(*time)) return Invalid(field(name), "is not a time from 1970 to 9999");
  }
  if (arm.has_end_time() && ToMillis(arm.end_time()) <= ToMillis(arm.start_time()))
    return Invalid(field("end_time"), "must be after its start_time");
  if (!arm.has_frequency_cap()) return absl::OkStatus();
  RETURN_IF_ERROR(
      CheckRange(field("frequency_cap.limit"), arm.frequency_cap().limit(), 1, kMaxFrequencyCap));
  return CheckDuration(field("frequency_cap.period"), arm.frequency_cap().period(), 1, kMaxWindow);
}

absl::Status ValidateBids(const v1::Experiment& experiment) {
  const v1::Arm* first = nullptr;
  for (int i = 0; i < experiment.arms_size(); ++i) {
    const v1::Arm& arm = experiment.arms(i);
    if (arm.state() != v1::Arm::ACTIVE) continue;
    if (first == nullptr) first = &arm;
    if (arm.has_bid() != first->has_bid()) {
      return Invalid(absl::StrCat("arms[", i, "].bid"),
                     Quote((arm.has_bid() ? arm : *first).name()), " stores a bid and ",
                     Quote((arm.has_bid() ? *first : arm).name()),
                     " does not; give one to every active arm, or to none");
    }
    if (arm.bid() != first->bid() && experiment.stopping().has_evidence()) {
      return Invalid("stopping.evidence",
                     "it finds the arm with the most clicks, which with unequal ",
                     "bids need not earn the most; drop the rule or the bids");
    }
  }
  return absl::OkStatus();
}

// For each name of an arm or of a group, an arm of it that has no end and is not retired, or null.
using Targets = absl::flat_hash_map<absl::string_view, const v1::Arm*>;

absl::Status ValidateBudget(const std::string& field, const Targets& targets, v1::Reward::Kind kind,
                            v1::Budget& budget) {
  if (budget.target_case() == v1::Budget::TARGET_NOT_SET)
    return Invalid(field, "needs an arm or a group");
  const auto target = targets.find(budget.has_arm() ? budget.arm() : budget.group());
  if (target == targets.end()) {
    return budget.has_arm()
               ? Invalid(field + ".arm", Quote(budget.arm()), " is not an arm")
               : Invalid(field + ".group", Quote(budget.group()), " is the group of no arm");
  }
  if (budget.limit_case() == v1::Budget::LIMIT_NOT_SET)
    return Invalid(field, "needs selections or spend");
  RETURN_IF_ERROR(budget.has_spend() ? CheckPositive(field + ".spend", budget.spend())
                                     : CheckPositive(field + ".selections",
                                                     static_cast<double>(budget.selections())));
  if (budget.has_spend() && kind == v1::Reward::SCORE)
    return Invalid(field + ".spend",
                   "is bid times reward, which a SCORE does not give; use selections");
  if (!v1::Budget::Period_IsValid(budget.period()))
    return Invalid(field + ".period", "is unknown; use TOTAL or DAILY");
  if (!v1::Budget::Pacing_IsValid(budget.pacing()))
    return Invalid(field + ".pacing", "is unknown; use ASAP or EVEN");
  if (budget.period() == v1::Budget::PERIOD_UNSPECIFIED) budget.set_period(v1::Budget::TOTAL);
  if (budget.pacing() == v1::Budget::PACING_UNSPECIFIED) budget.set_pacing(v1::Budget::ASAP);
  if (budget.pacing() != v1::Budget::EVEN || budget.period() != v1::Budget::TOTAL ||
      target->second == nullptr)
    return absl::OkStatus();
  return Invalid(field + ".pacing", "EVEN with TOTAL needs a time to spread over; give ",
                 Quote(target->second->name()), " an end_time, or use DAILY");
}

absl::Status ValidateBudgets(v1::Experiment& experiment) {
  if (experiment.budgets().empty()) return absl::OkStatus();
  if (experiment.budgets_size() > kMaxBudgets)
    return Invalid("budgets", "has ", FormatCount(experiment.budgets_size()), "; the limit is ",
                   FormatCount(kMaxBudgets));
  Targets arms;
  Targets groups;
  for (const v1::Arm& arm : experiment.arms()) {
    const v1::Arm* endless = arm.has_end_time() || arm.state() == v1::Arm::RETIRED ? nullptr : &arm;
    arms[arm.name()] = endless;
    if (!arm.group().empty() && groups[arm.group()] == nullptr) groups[arm.group()] = endless;
  }
  absl::flat_hash_map<uint64_t, int> indexes;
  for (int i = 0; i < experiment.budgets_size(); ++i) {
    v1::Budget& budget = *experiment.mutable_budgets(i);
    const std::string field = absl::StrCat("budgets[", i, "]");
    RETURN_IF_ERROR(ValidateBudget(field, budget.has_arm() ? arms : groups,
                                   experiment.reward().kind(), budget));
    if (const auto [earlier, inserted] = indexes.emplace(BudgetId(budget), i); !inserted)
      return Invalid(field, "limits the same thing over the same period as budgets[",
                     earlier->second, "]");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ValidateCampaign(v1::Experiment& experiment) {
  if (!FindTimeZone(experiment.time_zone())) {
    return Invalid("time_zone", Quote(experiment.time_zone()),
                   " is not in this machine's tzdata; give a name like Europe/Berlin");
  }
  for (int i = 0; i < experiment.arms_size(); ++i)
    RETURN_IF_ERROR(ValidateArm(i, experiment.arms(i)));
  RETURN_IF_ERROR(ValidateBids(experiment));
  if (experiment.sticky() && !experiment.budgets().empty())
    return Invalid("sticky",
                   "keeps a visitor on an arm, which a budget would take away; drop one of them");
  if (experiment.sticky() && experiment.features_size() > kMaxStickyFeatures)
    return Invalid("sticky", "with over ", kMaxStickyFeatures,
                   " features, a decision id does not fit in a visitor string");
  return ValidateBudgets(experiment);
}

}  // namespace banditd
