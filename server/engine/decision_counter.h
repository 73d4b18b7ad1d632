#pragma once

#include <cstdint>
#include <vector>

#include "server/policy/statistics.h"

namespace banditd {

// Counts one shard's decisions until they are committed. A count is an increment in a dense array,
// which is moved into statistics when time leaves the current period. Not thread-safe.
class DecisionCounter {
 public:
  // Says when the next decisions are made, among `arms` arms. Periods are at most `grain` wide,
  // unless counts have waited so long that they need wider ones to stay small.
  void SetTime(Millis now, Millis grain, int arms);

  // `selected` is false for a decision that awaits its impression.
  void Count(int arm, bool running, bool selected) {
    ++(running ? closed_.running_decisions : closed_.other_decisions);
    const int slot = 2 * arm + (running ? 1 : 0);
    if (selected && counts_[slot]++ == 0) touched_.push_back(slot);
  }

  // For whatever else is to be committed with the counts.
  Statistics& notes() { return closed_; }

  bool empty() const { return closed_.as_of == 0; }

  // Adds everything that has been counted since Take().
  void AddTo(Statistics& statistics) const { statistics += DecisionCounter(*this).Take(); }

  Statistics Take();

 private:
  void ClosePeriod();

  // Two for each arm: not running, and running.
  std::vector<int64_t> counts_;
  // Where counts_ is not zero.
  std::vector<int> touched_;
  Millis first_ = 0;
  Millis last_ = 0;
  Millis waiting_since_ = 0;
  Statistics closed_;
};

}  // namespace banditd
