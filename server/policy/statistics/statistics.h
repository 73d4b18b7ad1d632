#pragma once

#include <array>
#include <utility>
#include <vector>

#include "bandit/v1/experiment.pb.h"
#include "server/base/v1.h"
#include "server/policy/statistics/context_sums.h"
#include "server/policy/statistics/delays.h"
#include "server/policy/statistics/delivery_sums.h"
#include "server/policy/statistics/history.h"
#include "server/policy/statistics/lift_sums.h"
#include "server/policy/statistics/sums.h"
#include "server/policy/statistics/trial.h"

namespace banditd {

// The log wealth of the bets that one arm is no worse than another. There is one bet for each lift
// that the evidence rule tries.
struct Bets {
  std::array<double, 6> log_wealth{};

  Bets& operator+=(const Bets& other);
  bool operator==(const Bets&) const = default;
};

// Sums over the confirmed impressions of one arm, on requests where another was eligible.
struct ShownSums {
  // The sum of the other arm's probability. Its ratio to the reverse pair's is that of the two
  // arms' chances of being shown.
  double exposure = 0;
  // The sum of the chance, as the bets took it, that an impression of either arm is the other's.
  double surprise = 0;

  ShownSums& operator+=(const ShownSums& other);
  bool operator==(const ShownSums&) const = default;
};

// The sufficient statistics of the evidence rule, which plans/evidence.h describes.
struct EvidenceSums {
  // Sums of different rounds do not mix: a later round replaces an earlier one.
  int64_t round = 0;
  // The key is (arm, rival).
  SumMap<std::pair<int, int>, Bets> bets;
  // With confirmed impressions, the key is (shown arm, other arm).
  SumMap<std::pair<int, int>, ShownSums> shown;

  EvidenceSums& operator+=(const EvidenceSums& other);
  bool operator==(const EvidenceSums&) const = default;
};

// Returns the denominator of the mean reward. A score is averaged over the rewards. Other kinds are
// averaged over `effective_selections`, since a selection with no reward is a zero. A crash may
// lose selections that are later rewarded, so the result is never less than the number of rewards.
inline double CountValues(v1::Reward::Kind kind, const Sums& sums, double effective_selections) {
  const auto rewards = static_cast<double>(sums.rewards);
  return kind == v1::Reward::SCORE ? rewards : std::max(rewards, effective_selections);
}
inline double CountValues(v1::Reward::Kind kind, const Sums& sums) {
  return CountValues(kind, sums, static_cast<double>(sums.selections));
}

// The number that stands for the reward, among those of the metrics.
inline constexpr int kReward = 0;

// The key is the number of hours since the epoch, and then an HourlyKey.
using HourlySums = SumMap<int64_t, ArmSums>;

inline constexpr int kRecentHours = 24;

struct HourlyKey {
  static constexpr int kArmBits = 16;
  // In place of a metric, this marks the sums of bid times reward. No metric's number is as high.
  static constexpr int kSpend = 256;
  static HourlyKey From(int key) { return {key >> kArmBits, key & ((1 << kArmBits) - 1)}; }
  int Pack() const { return metric << kArmBits | arm; }

  int metric;
  int arm;
};

// Everything that is known of an experiment's traffic, or an increment to it. Statistics from
// different commits and servers merge by addition. It is not thread-safe.
struct Statistics {
  // These cover the decisions made while the experiment was running. Policies use only these.
  int64_t running_decisions = 0;
  ArmSums learned;
  History history;
  // The key is the arm number. A reward of zero has no delay, unless it is a score.
  SumMap<int, Delays> delays;
  // By arm, the targeted requests for which it was eligible beside another.
  DenseSums shared_requests;
  // The sum of the magnitudes of the negative rewards.
  double losses = 0;
  // This is kept for REVENUE only.
  LargestRewards largest;
  EvidenceSums evidence;
  ContextSums context;

  // These cover the decisions made while it was paused or stopped. The first also counts those held
  // out or of returning visitors, and the second has what `reward.cap` cut from the other rewards.
  int64_t other_decisions = 0;
  ArmSums raw_only;

  // This covers all decisions, until a checkpoint moves it into the store.
  HourlySums hours;
  // The sums of all arms in the latest of the hours that have been moved. The key is the hour.
  SumMap<int, Sums> recent_hours;

  int64_t expired_rewards = 0;
  int64_t skipped_names = 0;
  // The time of the latest decision or reward. Policies take it as the present, so that equal
  // statistics give equal plans.
  Millis as_of = 0;

  // What only raw totals have: the traffic from before a reset, and that of baselines and returning
  // visitors.
  ArmSums unlearned;
  // Elsewhere a decision has one reward, the total of its events. These count its further events.
  ArmSums repeats;
  // The events that were counted and then taken back.
  ArmSums retracted;
  // By arm, what rounding has left out of the squares in `learned`.
  SumMap<int, double> squares_errors;
  // The key says whether the decisions were held out.
  SumMap<bool, LiftSums> lift;
  // Each metric has statistics of its own, with no hours. The first is that of number 1.
  std::vector<Statistics> metrics;
  // The time of the first decision if a reset has taken that out of the history, and otherwise 0.
  Millis started = 0;
  DeliverySums delivery;

  // These are in deltas only, and AddDelta() acts on them. The first says that some sums are
  // negative.
  bool takes_back = false;
  // kNoArm stands for all of them.
  std::vector<int> reset_arms;
  std::vector<int> removed_metrics;

  // Returns the statistics of a metric, or these for kReward.
  Statistics& Of(int metric);
  const Statistics& Of(int metric) const;

  // Returns each arm's sums over all decisions.
  ArmSums Raw() const;
  // Returns the sums of all arms for each of the kRecentHours up to `as_of`, moved or not.
  SumMap<int, Sums> RecentHours() const;

  // Adds rewards or a selection to the sums that policies learn from, but not to the hours.
  void Learn(const Trial& trial, const Sums& sums);
  // Adds a trial to the denominators that its selection alone does not give, or with a `sign` of -1
  // takes it back. `confirmed` says that it counts because of an impression or a score, which not
  // every decision gets.
  void Expose(const Trial& trial, bool confirmed, int sign = 1);
  Statistics& operator+=(const Statistics& other);

  // Merges periods and drops pairs, if there are too many.
  void Coarsen();
  bool has_targeted() const { return !shared_requests.values.empty(); }
  bool operator==(const Statistics&) const = default;
};

}  // namespace banditd
