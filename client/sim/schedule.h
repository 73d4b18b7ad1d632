#pragma once

#include <vector>

#include "absl/status/status.h"
#include "client/sim/scenario.pb.h"
#include "server/base/time.h"

namespace banditd {

// Checks a scenario's slots, visitors and traffic, and fills in its start time.
absl::Status ResolveSchedule(sim::Scenario& scenario);

// When a scenario's requests come. Immutable.
class Schedule {
 public:
  // The scenario must have been resolved.
  explicit Schedule(const sim::Scenario& scenario);

  // Returns the share of the run's time by which this share of its requests has come.
  double TimeShare(double progress) const;

 private:
  // Times are in parts of the period, and traffic in the units of its weights.
  double TrafficBy(double time) const;

  // The running sum of the weights, from 0. It is empty if the traffic is even.
  std::vector<double> before_;
  double duration_ = 0;
};

}  // namespace banditd
