#include "server/engine/definition/campaign.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/base/stable_hash.h"
#include "server/engine/definition/definition.h"

namespace banditd {
namespace {

constexpr absl::CivilDay kFirstDay(1970, 1, 1);

bool HasSettings(const v1::Arm& arm) {
  return !arm.group().empty() || arm.has_bid() || arm.has_start_time() || arm.has_end_time() ||
         arm.has_frequency_cap();
}

}  // namespace

std::optional<absl::TimeZone> FindTimeZone(const std::string& name) {
  absl::TimeZone zone = absl::UTCTimeZone();
  if (name.empty()) return zone;
  // Abseil would also take the path of a file, and the machine's own zone.
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '/' || c == '_' || c == '+' || c == '-';
  };
  if (name.size() > 64 || !absl::ascii_isupper(name[0]) || !std::ranges::all_of(name, is_allowed) ||
      !absl::LoadTimeZone(name, &zone))
    return std::nullopt;
  return zone;
}

uint64_t BudgetId(const v1::Budget& budget) {
  return StableHash(absl::StrCat(budget.has_arm() ? "a" : "g", budget.has_spend() ? "$" : "n",
                                 budget.period() == v1::Budget::DAILY ? "d" : "t", budget.arm(),
                                 budget.group()));
}

Campaign::Campaign(const stored::Definition& record)
    : arm_count_(record.experiment().arms_size()),
      zone_(FindTimeZone(record.experiment().time_zone()).value_or(absl::UTCTimeZone())),
      has_visitors_(record.experiment().sticky()) {
  const v1::Experiment& experiment = record.experiment();
  if (experiment.budgets().empty() && std::ranges::none_of(experiment.arms(), HasSettings)) return;
  arms_.resize(arm_count_);
  absl::flat_hash_map<absl::string_view, int> groups;
  std::optional<double> last_bid;
  for (int i = 0; i < arm_count_; ++i) {
    const v1::Arm& given = experiment.arms(i);
    Arm& arm = arms_[record.numbers(i)];
    if (given.has_start_time()) arm.start = ToMillis(given.start_time());
    if (given.has_end_time()) arm.end = ToMillis(given.end_time());
    if (given.has_bid()) arm.bid = given.bid();
    if (!given.group().empty()) arm.group = groups.try_emplace(given.group(), i).first->second;
    arm.cap_limit = given.frequency_cap().limit();
    arm.cap_period = ToMillis(given.frequency_cap().period());
    // A visitor's views of a paused arm still count when it is resumed.
    has_visitors_ |= arm.cap_limit > 0 && given.state() != v1::Arm::RETIRED;
    if (given.state() != v1::Arm::ACTIVE) continue;
    has_dates_ |= given.has_start_time() || given.has_end_time();
    has_caps_ |= arm.cap_limit > 0;
    has_unequal_bids_ |= has_bids_ && arm.bid != last_bid;
    has_bids_ |= given.has_bid();
    last_bid = arm.bid;
  }
  AddBudgets(record);
}

void Campaign::AddBudgets(const stored::Definition& record) {
  const v1::Experiment& experiment = record.experiment();
  absl::flat_hash_map<absl::string_view, std::vector<int>> by_arm;
  absl::flat_hash_map<absl::string_view, std::vector<int>> by_group;
  for (const v1::Budget& given : experiment.budgets()) {
    (given.has_arm() ? by_arm[given.arm()] : by_group[given.group()])
        .push_back(static_cast<int>(budgets_.size()));
    budgets_.push_back(
        {.id = BudgetId(given),
         .limit = given.has_spend() ? given.spend() : static_cast<double>(given.selections()),
         .is_spend = given.has_spend(),
         .daily = given.period() == v1::Budget::DAILY,
         .even = given.pacing() == v1::Budget::EVEN});
    has_pacing_ |= budgets_.back().even;
  }
  for (int i = 0; i < arm_count_; ++i) {
    const v1::Arm& given = experiment.arms(i);
    Arm& arm = arms_[record.numbers(i)];
    for (const auto& [map, key] :
         {std::pair(&by_arm, &given.name()), std::pair(&by_group, &given.group())}) {
      if (const auto found = map->find(*key); found != map->end())
        arm.budgets.insert(arm.budgets.end(), found->second.begin(), found->second.end());
    }
    for (const int index : arm.budgets) {
      Budget& budget = budgets_[index];
      budget.arms.push_back(record.numbers(i));
      if (given.state() == v1::Arm::RETIRED) continue;
      budget.start =
          std::min(budget.start, std::max(arm.start, ToMillis(experiment.create_time())));
      budget.end = std::max(budget.end, arm.end);
    }
  }
}

int Campaign::DayOf(Millis time) const {
  const auto day = absl::ToCivilDay(absl::FromUnixMillis(time), zone_) - kFirstDay;
  return std::max(static_cast<int>(day), kAllDays + 1);
}

Millis Campaign::StartOf(int day) const {
  return absl::ToUnixMillis(absl::FromCivil(kFirstDay + day, zone_));
}

std::vector<double> Campaign::TypicalBids(const DeliverySums& delivery) const {
  const Delivered all = delivery.total.Total();
  if (!has_bids_ && all.quotes <= 0) return {};
  std::vector<double> bids(arm_count_);
  for (int number = 0; number < arm_count_; ++number) {
    const Delivered& own = delivery.total.Get(number);
    // The bids with which an arm won are higher than its usual ones, so they come last.
    double bid =
        own.decisions > 0 ? own.bids / own.decisions : all.quoted / std::max(all.quotes, 1.0);
    if (own.quotes > 0) bid = own.quoted / own.quotes;
    bid = arm(number).bid.value_or(bid);
    Delivered recent;
    for (const auto& day : delivery.days) recent += day.second.Get(number);
    bids[number] = std::max(recent.quotes > 0 ? recent.quoted / recent.quotes : bid, 0.0);
  }
  return bids;
}

}  // namespace banditd
