#pragma once

#include <vector>

#include "server/base/time.h"
#include "server/policy/statistics/pairs.h"
#include "server/policy/statistics/regression_sums.h"
#include "server/policy/statistics/sums.h"

namespace banditd {

// What a period of the main history holds.
struct PeriodSums {
  // A history has at most kMaxPeriods periods, and fewer, down to kMinPeriods, if it would
  // otherwise exceed kMaxCells cells. All three are judgements: more periods locate change points
  // and delays more finely, but cost memory and time in every fit.
  static constexpr size_t kMaxPeriods = 80;
  static constexpr size_t kMinPeriods = 20;
  static constexpr size_t kMaxCells = 100'000;

  ArmSums arms;
  // The part of `arms` that comes from targeted decisions, and how those compare the arms.
  ArmSums targeted;
  Pairs pairs;

  size_t cells() const { return arms.size() + CountPairs(pairs); }
  void Add(const PeriodSums& other);
  bool operator==(const PeriodSums&) const = default;
};

// What a period of the history of contexts holds. Its cells are single numbers.
struct ContextPeriodSums {
  static constexpr size_t kMaxPeriods = 32;
  static constexpr size_t kMinPeriods = 4;
  static constexpr size_t kMaxCells = 500'000;

  ArmRegressions arms;

  size_t cells() const;
  void Add(const ContextPeriodSums& other) { arms += other.arms; }
  bool operator==(const ContextPeriodSums&) const = default;
};

// The sums of the decisions made from `first` to `last`, inclusive. A period owns its dyadic block:
// the smallest interval that holds both times, is a power of two wide and is aligned to the epoch.
// Two such blocks are either disjoint or nested, so histories from different servers can merge.
template <typename Content>
struct BasicPeriod : Content {
  Millis first = 0;
  Millis last = 0;

  Millis middle() const { return first + (last - first) / 2; }
  bool operator==(const BasicPeriod&) const = default;
};

// A history holds each arm's sums by period of decision time. It is not thread-safe.
template <typename Content>
class BasicHistory {
 public:
  using Period = BasicPeriod<Content>;

  // Returns the sums of the period that covers `first` to `last`. It creates or widens that period
  // if necessary, and merges into it any periods inside its block.
  Content& At(Millis first, Millis last);

  BasicHistory& operator+=(const BasicHistory& other);

  // Merges neighbouring periods once there are too many. It keeps detail for the recent past, where
  // rewards are pending, and wherever an arm got much of its traffic. It chooses them by
  // selections, so the order of rewards does not matter. `max_cells` is an upper bound on the cells
  // in any one period.
  void Coarsen(size_t max_cells = SIZE_MAX);

  // Returns the period with first <= time <= last, or null.
  const Period* Find(Millis time) const;

  // Creates the period of `other` that holds `time`, if there is one. Late rewards then share that
  // period, where each would otherwise add a short one of its own.
  void AlignTo(const BasicHistory& other, Millis time) {
    if (const Period* period = other.Find(time)) At(period->first, period->last);
  }

  // Calls `change` with each period's content.
  template <typename Change>
  void ForEachContent(Change change) {
    for (Content& content : periods_) change(content);
  }

  // The periods are disjoint, and the oldest is first.
  const std::vector<Period>& periods() const { return periods_; }
  bool operator==(const BasicHistory&) const = default;

 private:
  std::vector<Period> periods_;
};

using History = BasicHistory<PeriodSums>;
using Period = History::Period;
using ContextHistory = BasicHistory<ContextPeriodSums>;

}  // namespace banditd
