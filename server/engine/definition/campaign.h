#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/time/time.h"
#include "server/base/v1.h"
#include "server/engine/definition/records.pb.h"
#include "server/policy/statistics/delivery_sums.h"

namespace banditd {

// Returns nothing unless this machine knows a zone of that name. An empty one is UTC.
std::optional<absl::TimeZone> FindTimeZone(const std::string& name);

// Returns the number that names a budget in the store. It stays the same when only the amount or
// the pacing is edited.
uint64_t BudgetId(const v1::Budget& budget);

// An experiment's dates, stored bids, groups, frequency caps and budgets, indexed for serving.
// Immutable.
class Campaign {
 public:
  static constexpr int kNoGroup = -1;

  struct Arm {
    bool InDates(Millis time) const { return start <= time && time < end; }

    Millis start = 0;
    Millis end = INT64_MAX;
    std::optional<double> bid;
    int group = kNoGroup;
    // It is 0 without a frequency cap.
    int cap_limit = 0;
    Millis cap_period = 0;
    // These are indexes into budgets().
    absl::InlinedVector<int, 2> budgets;
  };

  struct Budget {
    // Returns the day under which a decision on `day` is counted.
    int AccountDay(int day) const { return daily ? day : kAllDays; }

    uint64_t id;
    double limit;
    bool is_spend;
    bool daily;
    bool even;
    // The numbers of all the arms that it covers, active or not.
    std::vector<int> arms;
    // The first start and the last end of those that are not retired.
    Millis start = INT64_MAX;
    Millis end = 0;
  };

  // The record must be valid.
  explicit Campaign(const stored::Definition& record);

  const Arm& arm(int number) const { return arms_.empty() ? plain_arm_ : arms_[number]; }
  // They are in the order listed.
  std::span<const Budget> budgets() const { return budgets_; }

  // These ask of the active arms.
  bool has_dates() const { return has_dates_; }
  bool has_caps() const { return has_caps_; }
  bool has_bids() const { return has_bids_; }
  bool has_unequal_bids() const { return has_unequal_bids_; }

  bool has_pacing() const { return has_pacing_; }
  // Whether responses have a visitor string.
  bool has_visitors() const { return has_visitors_; }
  // Whether any of this can change what a request is given, beyond how its slots are filled.
  bool has_rules() const { return has_dates_ || has_bids_ || has_visitors_ || !budgets_.empty(); }

  int DayOf(Millis time) const;
  Millis StartOf(int day) const;

  // Returns the bid by which to rank each arm, by its number, or nothing if there have been no
  // bids.
  std::vector<double> TypicalBids(const DeliverySums& delivery) const;

 private:
  void AddBudgets(const stored::Definition& record);

  int arm_count_;
  // It is empty if no arm has anything to put in it.
  std::vector<Arm> arms_;
  Arm plain_arm_;
  std::vector<Budget> budgets_;
  absl::TimeZone zone_;
  bool has_dates_ = false;
  bool has_caps_ = false;
  bool has_bids_ = false;
  bool has_unequal_bids_ = false;
  bool has_pacing_ = false;
  bool has_visitors_ = false;
};

}  // namespace banditd
