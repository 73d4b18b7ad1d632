#include "server/policy/statistics/statistics.h"

#include <algorithm>

namespace banditd {
namespace {

void AddSquare(int arm, double square, Statistics& statistics) {
  const double before = statistics.squares_errors.Get(arm);
  double error = before;
  AddCompensated(square, statistics.learned[arm].squares, error);
  if (error != before) statistics.squares_errors[arm] = error;
}

void AddLearned(int arm, const Sums& sums, Statistics& statistics) {
  statistics.learned[arm] += {sums.selections, sums.rewards, sums.sum};
  if (sums.squares != 0) AddSquare(arm, sums.squares, statistics);
}

}  // namespace

Bets& Bets::operator+=(const Bets& other) {
  for (size_t i = 0; i < log_wealth.size(); ++i) log_wealth[i] += other.log_wealth[i];
  return *this;
}

ShownSums& ShownSums::operator+=(const ShownSums& other) {
  exposure += other.exposure;
  surprise += other.surprise;
  return *this;
}

EvidenceSums& EvidenceSums::operator+=(const EvidenceSums& other) {
  if (other.round > round) {
    *this = other;
  } else if (other.round == round) {
    bets += other.bets;
    shown += other.shown;
  }
  return *this;
}

Statistics& Statistics::Of(int metric) {
  if (metric == kReward) return *this;
  if (std::ssize(metrics) < metric) metrics.resize(metric);
  return metrics[metric - 1];
}

const Statistics& Statistics::Of(int metric) const {
  static const Statistics& none = *new Statistics;
  return metric == kReward ? *this : metric <= std::ssize(metrics) ? metrics[metric - 1] : none;
}

ArmSums Statistics::Raw() const {
  ArmSums raw = learned;
  raw += raw_only;
  return raw += unlearned;
}

SumMap<int, Sums> Statistics::RecentHours() const {
  SumMap<int, Sums> recent = recent_hours;
  for (const auto& [hour, arms] : hours) {
    for (const auto& [key, sums] : arms) {
      if (HourlyKey::From(key).metric == kReward)
        recent[static_cast<int>(hour)] += {sums.selections, sums.rewards};
    }
  }
  recent.RemoveIf([&](int hour, const Sums&) { return hour <= as_of / kHour - kRecentHours; });
  return recent;
}

void Statistics::Learn(const Trial& trial, const Sums& sums) {
  AddLearned(trial.arm, sums, *this);
  PeriodSums& period = history.At(trial.time, trial.time);
  const Sums without_squares{sums.selections, sums.rewards, sums.sum};
  period.arms[trial.arm] += without_squares;
  if (trial.targeted()) period.targeted[trial.arm] += without_squares;
  if (sums.sum == 0) return;
  if (!trial.context.empty())
    context.At(trial.time, trial.arm).rewards.Add(trial.context, sums.sum);
  if (!trial.targeted()) return;
  SumMap<int, PairSums>& others = period.pairs[trial.arm];
  for (const ArmShare rival : trial.Others())
    others[rival.arm].contested += sums.sum * rival.share();
  for (const ArmShare peer : trial.peers)
    others[peer.arm] +=
        {.even = sums.sum * peer.share(), .shared = sums.sum * trial.SharedWeight(peer)};
}

void Statistics::Expose(const Trial& trial, bool confirmed, int sign) {
  if (!trial.context.empty()) {
    RegressionSums& sums = context.At(trial.time, trial.arm);
    sign > 0 ? sums.Count(trial.context) : sums.Uncount(trial.context);
    if (trial.targeted()) sums.targeted.Add(trial.context, sign);
  }
  for (const ArmShare peer : trial.peers) {
    shared_requests.Grow(peer.arm + 1);
    shared_requests.values[peer.arm] += sign * trial.SharedWeight(peer);
  }
  if (!confirmed || trial.rivals.empty()) return;
  SumMap<int, PairSums>& others = history.At(trial.time, trial.time).pairs[trial.arm];
  for (const ArmShare rival : trial.Others())
    others[rival.arm].exposure += sign * rival.share() * trial.Suitability();
}

void Statistics::Coarsen() {
  history.Coarsen(has_targeted() ? SIZE_MAX : learned.size());
  if (has_targeted())
    history.ForEachContent([](PeriodSums& sums) { PrunePairs(sums.arms, sums.pairs); });
  context.history.Coarsen();
  delivery.Coarsen(as_of);
  for (Statistics& metric : metrics) metric.Coarsen();
}

Statistics& Statistics::operator+=(const Statistics& other) {
  running_decisions += other.running_decisions;
  for (const auto& [arm, sums] : other.learned) AddLearned(arm, sums, *this);
  for (const auto& [arm, error] : other.squares_errors) AddSquare(arm, error, *this);
  history += other.history;
  delays += other.delays;
  shared_requests += other.shared_requests;
  losses += other.losses;
  largest += other.largest;
  evidence += other.evidence;
  context += other.context;
  other_decisions += other.other_decisions;
  raw_only += other.raw_only;
  hours += other.hours;
  recent_hours += other.recent_hours;
  expired_rewards += other.expired_rewards;
  skipped_names += other.skipped_names;
  as_of = std::max(as_of, other.as_of);
  unlearned += other.unlearned;
  repeats += other.repeats;
  retracted += other.retracted;
  lift += other.lift;
  delivery += other.delivery;
  for (int metric = 1; metric <= std::ssize(other.metrics); ++metric)
    Of(metric) += other.Of(metric);
  return *this;
}

}  // namespace banditd
