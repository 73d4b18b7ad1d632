#pragma once

#include "server/engine/ids/counting.h"
#include "tests/support/helpers.h"

namespace banditd {

// Counts `sums` for decisions on `arm` made at `time`, with no trial.
inline void CountSums(Statistics& statistics, Millis time, int arm, const Sums& sums,
                      bool running = true) {
  (running ? statistics.learned : statistics.raw_only)[arm] += sums;
  // Only the totals keep squares.
  const Sums without_squares{sums.selections, sums.rewards, sums.sum};
  if (running) statistics.history.At(time, time).arms[arm] += without_squares;
  statistics.hours[time / kHour][arm] += without_squares;
}

// Adds to `delta` a decision's first reward, which came at `now`.
inline void CountReward(const Definition& definition, const Decision& decision, double value,
                        Millis now, Statistics& delta) {
  Ledger ledger;
  Must(ledger.Record(0, value, DelayBucket(now - decision.time), definition.rule(kReward)));
  CountChange(definition, decision, kReward, {}, ledger.Sum(), now, delta);
}

}  // namespace banditd
