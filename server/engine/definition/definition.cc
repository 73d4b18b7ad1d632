#include "server/engine/definition/definition.h"

#include <algorithm>

#include "google/protobuf/util/time_util.h"
#include "server/engine/definition/limits.h"
#include "server/policy/statistics/feature_space.h"

namespace banditd {

using google::protobuf::util::TimeUtil;

Millis ToMillis(const google::protobuf::Duration& duration) {
  return TimeUtil::DurationToMilliseconds(duration);
}

Millis ToMillis(const google::protobuf::Timestamp& time) {
  return TimeUtil::TimestampToMilliseconds(time);
}

PlanSize PlanSizeOf(const v1::Experiment& experiment) {
  // The linear model takes arms times the cube of the dimensions in steps, of about a nanosecond
  // each. The rate model takes about this many for each arm, and epsilon-greedy's means far fewer.
  const bool has_rate_model =
      !experiment.policy().has_epsilon_greedy() || !experiment.features().empty();
  const double steps_per_arm = has_rate_model ? 4e4 : 4e3;
  const int arms = experiment.arms_size();
  const double steps =
      ModelSize(experiment, arms) * CountDimensions(experiment) + steps_per_arm * arms;
  return steps <= 1e7 ? PlanSize::kSmall : steps <= 3e8 ? PlanSize::kMedium : PlanSize::kLarge;
}

Definition::Definition(stored::Definition record) : record_(std::move(record)) {
  const v1::Experiment& given = experiment();
  uid_ = record_.uid();
  window_ = ToMillis(given.reward().window());
  stop_after_decisions_ = given.stop_after_decisions();
  state_ = given.state();
  confirms_impressions_ = given.reward().confirm_impressions();
  contextual_ = !given.features().empty();
  replans_on_each_reward_ = given.policy().has_epsilon_greedy() && !contextual_;
  plan_size_ = PlanSizeOf(given);

  arms_.resize(given.arms_size());
  labels_.resize(given.arms_size());
  for (int i = 0; i < given.arms_size(); ++i) {
    const v1::Arm& arm = given.arms(i);
    const int number = record_.numbers(i);
    arms_.at(number) = &arm;
    labels_[number] = {arm.name(), arm.payload()};
    if (arm.state() != v1::Arm::ACTIVE) continue;
    if (active_.empty()) fallback_ = number;
    active_.push_back(number);
    active_by_name_.emplace(labels_[number].name, number);
    largest_arm_bytes_ = std::max(largest_arm_bytes_, arm.name().size() + arm.payload().size());
  }
  std::ranges::sort(active_);
  for (const stored::Definition::Absence& absence : record_.absences()) {
    absences_.push_back(
        {absence.arm(), absence.from(), absence.until() > 0 ? absence.until() : INT64_MAX});
  }
  for (const stored::Definition::Addition& addition : record_.additions())
    last_addition_ = std::max(last_addition_, addition.time());
  const size_t features = given.features_size();
  largest_arm_bytes_ += kIdBytesPerFeature * features;
  // A prediction visits each pair of features, for 32 arms at a time.
  decision_cost_ = 1 + active_.size() + (active_.size() / 32 + 1) * features * features / 32;
}

bool Definition::HadArm(int number, Millis time) const {
  if (number >= arm_count()) return false;
  if (time >= last_addition_) return true;
  const auto& additions = record_.additions();
  const auto later =
      std::partition_point(additions.begin(), additions.end(),
                           [&](const auto& addition) { return addition.first_arm() <= number; });
  return later == additions.begin() || time >= std::prev(later)->time();
}

Millis Definition::WindowsClose(Millis first, Millis last) const {
  Millis closes = 0;
  for (const stored::Definition::PastWindow& past : record_.past_windows()) {
    if (first <= past.until())
      closes = std::max(closes, std::min(last, past.until()) + past.window());
    if (last < past.until()) return closes;
  }
  return std::max(closes, last + window_);
}

}  // namespace banditd
