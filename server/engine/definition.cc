#include "server/engine/definition.h"

#include <algorithm>
#include <cmath>

#include "google/protobuf/util/time_util.h"
#include "server/engine/limits.h"
#include "server/policy/feature_space.h"

namespace banditd {

using google::protobuf::util::TimeUtil;

Millis ToMillis(const google::protobuf::Duration& duration) {
  return TimeUtil::DurationToMilliseconds(duration);
}

Millis ToMillis(const google::protobuf::Timestamp& time) {
  return TimeUtil::TimestampToMilliseconds(time);
}

Definition::Definition(stored::Definition record)
    : record_(std::move(record)),
      window_(ToMillis(experiment().reward().window())),
      arms_(experiment().arms_size()) {
  for (int i = 0; i < experiment().arms_size(); ++i) {
    const v1::Arm& arm = experiment().arms(i);
    const int number = record_.numbers(i);
    arms_.at(number) = &arm;
    if (arm.state() != v1::Arm::ACTIVE) continue;
    if (active_.empty()) fallback_ = number;
    active_.push_back(number);
    active_by_name_.emplace(arm.name(), number);
    largest_arm_bytes_ = std::max(largest_arm_bytes_, arm.name().size() + arm.payload().size());
  }
  std::ranges::sort(active_);
  plans_slowly_ = arms() * std::pow(CountDimensions(experiment()), 3) > 1e7;
  largest_arm_bytes_ += kIdBytesPerFeature * experiment().features_size();
}

int Definition::FindActive(absl::string_view name) const {
  const auto found = active_by_name_.find(name);
  return found == active_by_name_.end() ? kNoArm : found->second;
}

}  // namespace banditd
