#pragma once

#include <cassert>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "server/engine/serving/counts.h"

namespace banditd {

// Counts one shard's decisions until they are committed. A count is an increment in a dense array,
// which is closed when time leaves the current period. Not thread-safe.
class alignas(64) DecisionCounter {
 public:
  // Sets the time of the next decisions, which are among `arms` arms. Periods are at most
  // `max_width` wide, unless counts have waited so long for a commit that they need wider ones to
  // stay small.
  void SetTime(Millis now, Millis max_width, int arms);

  // Sets the numbers of the metrics that cover the next decisions. Call it before SetTime().
  void SetMetrics(const std::vector<int>& metrics) {
    if (metrics == metrics_) return;
    ClosePeriod(closed_.counts);
    metrics_ = metrics;
  }

  // `selected` is false for a decision that awaits its impression.
  void Count(int arm, bool running, bool selected) {
    assert(open_ && arm >= 0 && std::cmp_less(arm, selections_.size()));
    if (running != running_) TogglePhase();
    ++decisions_;
    selections_[arm] += selected ? 1 : 0;
  }

  // Marks the selection that was just counted as targeted.
  void CountTargeted(int arm) {
    targeted_.resize(selections_.size());
    ++targeted_[arm];
  }

  // Does as sums().delivery.Add() would, but takes the same time however many arms there are.
  void Deliver(int arm, int day, const Delivered& delivered) {
    delivered_[{day, arm}] += delivered;
  }

  // The sums that decisions add beside their counts.
  Statistics& sums() { return closed_.MutableSums(); }

  void AddTo(Statistics& statistics) const;
  void MoveTo(UncommittedCounts& uncommitted);

 private:
  void TogglePhase();
  void AddDeliveredTo(DeliverySums& sums) const;
  void AppendPeriod(std::vector<int64_t>& counts) const;
  void ClosePeriod(std::vector<int64_t>& counts);

  // The current period.
  bool open_ = false;
  bool running_ = true;
  Millis first_ = 0;
  Millis last_ = 0;
  int64_t decisions_ = 0;
  Millis waiting_since_ = 0;
  // Indexed by arm number. A small experiment's are inline, which saves a cache miss.
  absl::InlinedVector<int64_t, 12> selections_;
  // This is empty until the period has a targeted selection.
  std::vector<int64_t> targeted_;

  std::vector<int> metrics_;
  UncommittedCounts closed_;
  // The key is the day and the arm.
  absl::flat_hash_map<std::pair<int, int>, Delivered> delivered_;
};

}  // namespace banditd
