#include "server/policy/statistics/statistics.h"

#include <algorithm>

namespace banditd {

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

void Statistics::Add(Millis time, int arm, bool running, const Sums& sums) {
  (running ? learned : raw_only)[arm] += sums;
  // Only the totals keep squares.
  const Sums without_squares{sums.selections, sums.rewards, sums.sum};
  if (running) history.At(time, time).arms[arm] += without_squares;
  hours[time / kHour][arm] += without_squares;
}

void Statistics::Learn(const Trial& trial, const Sums& sums) {
  learned[trial.arm] += sums;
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

void Statistics::Expose(const Trial& trial, bool confirmed) {
  if (!trial.context.empty()) {
    RegressionSums& sums = context.At(trial.time, trial.arm);
    sums.Count(trial.context);
    if (trial.targeted()) sums.targeted.Add(trial.context, 1);
  }
  for (const ArmShare peer : trial.peers) {
    shared_requests.Grow(peer.arm + 1);
    shared_requests.values[peer.arm] += trial.SharedWeight(peer);
  }
  if (!confirmed || trial.rivals.empty()) return;
  SumMap<int, PairSums>& others = history.At(trial.time, trial.time).pairs[trial.arm];
  for (const ArmShare rival : trial.Others())
    others[rival.arm].exposure += rival.share() * trial.Suitability();
}

void Statistics::Coarsen() {
  history.Coarsen(has_targeted() ? SIZE_MAX : learned.size());
  if (has_targeted())
    history.ForEachContent([](PeriodSums& sums) { PrunePairs(sums.arms, sums.pairs); });
  context.history.Coarsen();
}

Statistics& Statistics::operator+=(const Statistics& other) {
  running_decisions += other.running_decisions;
  learned += other.learned;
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
  expired_rewards += other.expired_rewards;
  skipped_names += other.skipped_names;
  as_of = std::max(as_of, other.as_of);
  return *this;
}

}  // namespace banditd
