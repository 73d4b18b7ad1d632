#pragma once

#include "server/engine/ids/counting.h"
#include "tests/support/helpers.h"

namespace banditd {

// Adds to `delta` a decision's first reward, which came at `now`.
inline void CountReward(const Definition& definition, const Decision& decision, double value,
                        Millis now, Statistics& delta) {
  Ledger ledger;
  Must(ledger.Record(0, value, DelayBucket(now - decision.time), definition.rule(kReward)));
  CountChange(definition, decision, kReward, {}, ledger.Sum(), now, delta);
}

}  // namespace banditd
