#include "client/sim/schedule.h"

#include <algorithm>
#include <cmath>

#include "server/base/invalid.h"
#include "server/base/proto_time.h"
#include "server/base/status_macros.h"
#include "server/engine/definition/definition.h"
#include "server/engine/definition/field_checks.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

Millis DefaultStart(const sim::Scenario& scenario) {
  Millis first_start = INT64_MAX;
  Millis last_end = 0;
  for (const v1::Arm& arm : scenario.experiment().arms()) {
    if (arm.has_start_time()) first_start = std::min(first_start, ToMillis(arm.start_time()));
    last_end = std::max(last_end, ToMillis(arm.end_time()));
  }
  constexpr Millis kStartOf2030 = 1'893'456'000'000;
  if (first_start < INT64_MAX) return first_start;
  return last_end > 0 ? last_end - ToMillis(scenario.duration()) : kStartOf2030;
}

}  // namespace

absl::Status ResolveSchedule(sim::Scenario& scenario) {
  sim::World& world = *scenario.mutable_world();
  if (world.slots_size() > kMaxSlots) return Invalid("world.slots", "has more than ", kMaxSlots);
  for (const double share : world.slots()) RETURN_IF_ERROR(CheckRange("world.slots", share, 0, 1));
  RETURN_IF_ERROR(CheckRange("world.visitors", world.visitors(), 0, 1e8));
  for (const double weight : world.traffic())
    RETURN_IF_ERROR(CheckRange("world.traffic", weight, 1e-6, 1e12));
  if (!world.has_traffic_period()) world.mutable_traffic_period()->set_seconds(kDay / kSecond);
  RETURN_IF_ERROR(CheckDuration("world.traffic_period", world.traffic_period(), 1, 3650 * kDay));
  for (const v1::Arm& arm : scenario.experiment().arms()) {
    if (!IsTimestamp(arm.start_time()) || !IsTimestamp(arm.end_time()))
      return Invalid("experiment.arms", "a date is not from 1970 to 9999");
  }
  if (!scenario.has_start_time())
    *scenario.mutable_start_time() = ToTimestamp(DefaultStart(scenario));
  if (IsTimestamp(scenario.start_time()) && ToMillis(scenario.start_time()) > 30 * kDay)
    return absl::OkStatus();
  return Invalid("start_time", "is not from February 1970 to 9999");
}

Schedule::Schedule(const sim::Scenario& scenario) {
  const sim::World& world = scenario.world();
  if (world.traffic().empty()) return;
  before_.push_back(0);
  for (const double weight : world.traffic()) before_.push_back(before_.back() + weight);
  duration_ = world.traffic_size() * static_cast<double>(ToMillis(scenario.duration())) /
              static_cast<double>(ToMillis(world.traffic_period()));
}

double Schedule::TrafficBy(double time) const {
  const auto parts = static_cast<double>(before_.size() - 1);
  const double within = std::fmod(time, parts);
  const auto part = static_cast<size_t>(within);
  return std::floor(time / parts) * before_.back() +
         std::lerp(before_[part], before_[part + 1], within - static_cast<double>(part));
}

double Schedule::TimeShare(double progress) const {
  if (before_.empty()) return progress;
  const double traffic = progress * TrafficBy(duration_);
  const double periods = std::floor(traffic / before_.back());
  const double within = traffic - periods * before_.back();
  const auto part =
      std::upper_bound(before_.begin() + 1, before_.end() - 1, within) - before_.begin() - 1;
  return (periods * static_cast<double>(before_.size() - 1) + static_cast<double>(part) +
          (within - before_[part]) / (before_[part + 1] - before_[part])) /
         duration_;
}

}  // namespace banditd
