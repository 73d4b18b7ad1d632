#pragma once

#include <vector>

#include "bandit/v1/timeline.pb.h"
#include "server/engine/definition/definition.h"

namespace banditd {

// Sorts an experiment's traffic into equal steps. Over a few hours it comes from the periods of the
// statistics, and otherwise from hourly totals, which the caller supplies. Not thread-safe.
class TimelineBuilder {
 public:
  // The steps cover `start` to before `end`, and stop at `now`. `arms` are arm numbers. The first
  // two arguments must outlive this.
  struct Options {
    Millis start;
    Millis end;
    Millis now;
    std::vector<int> arms;
  };
  TimelineBuilder(const Definition& definition, const Statistics& statistics, Options options);

  // If this holds, add each hour from first_hour() to before end_hour().
  bool needs_hours() const { return !timeline_.learned_only(); }
  int64_t first_hour() const { return start_ / kHour; }
  int64_t end_hour() const { return (end_ + kHour - 1) / kHour; }
  void AddHour(int64_t hour, const ArmSums& sums);

  v1::Timeline Finish() &&;

 private:
  void AddPeriod(const Period& period);
  void AddShare(int step, double share, const ArmSums& sums);
  // Returns for how much of that time the experiment was running.
  Millis RunningTime(Millis from, Millis until) const;

  const Definition& definition_;
  const Statistics& statistics_;
  const std::vector<int> arms_;
  Millis step_;
  Millis start_;
  Millis end_;
  v1::Timeline timeline_;
};

}  // namespace banditd
