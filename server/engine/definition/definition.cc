#include "server/engine/definition/definition.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "server/base/invalid.h"
#include "server/base/text.h"
#include "server/engine/definition/limits.h"
#include "server/policy/statistics/feature_space.h"

namespace banditd {

namespace {

// Returns the latest time + lifetime(window, retract_for), over the decisions from `first` to
// `last`.
template <typename Lifetime>
Millis LatestEnd(const Definition& definition, Millis first, Millis last, Lifetime lifetime) {
  Millis end = 0;
  for (const stored::Definition::PastWindow& past : definition.record().past_windows()) {
    if (first <= past.until())
      end =
          std::max(end, std::min(last, past.until()) + lifetime(past.window(), RetractForOf(past)));
    if (last < past.until()) return end;
  }
  return std::max(end, last + lifetime(definition.window(), definition.retract_for()));
}

}  // namespace

Millis RetractForOf(const stored::Definition::PastWindow& past) {
  return past.has_retract_for() ? past.retract_for() : kDefaultRetractFor;
}

v1::Reward RuleOf(const v1::Metric& metric, const v1::Reward& reward) {
  v1::Reward rule;
  rule.set_kind(metric.kind());
  if (metric.has_window()) *rule.mutable_window() = metric.window();
  if (metric.has_min()) rule.set_min(metric.min());
  if (metric.has_max()) rule.set_max(metric.max());
  if (metric.has_cap()) rule.set_cap(metric.cap());
  rule.set_confirm_impressions(reward.confirm_impressions());
  return rule;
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
    largest_arm_bytes_ = std::max(largest_arm_bytes_, arm.name().size() + arm.payload().size());
    if (arm.state() != v1::Arm::ACTIVE) continue;
    if (const auto selections = static_cast<double>(arm.prior().selections()); selections > 0)
      priors_.push_back({number, selections, arm.prior().reward_sum() / selections});
    if (active_.empty()) fallback_ = number;
    active_.push_back(number);
    active_by_name_.Add(labels_[number].name, number);
  }
  std::ranges::sort(active_);
  std::ranges::sort(priors_, {}, &ArmPrior::arm);
  IndexMetrics();
  holdout_share_ = given.holdout().share();
  holdout_arm_ = FindActive(given.holdout().arm());
  has_terms_ = holdout_share_ > 0 || !metrics_.empty() || retract_for() != kDefaultRetractFor ||
               given.sticky();
  has_campaign_ = campaign_.has_rules();
  if (record_.reset_time() > 0) last_reset_ = record_.reset_time();
  for (const auto& reset : record_.arm_reset_times())
    last_reset_ = std::max(last_reset_, reset.second);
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

void Definition::IndexMetrics() {
  const auto& known = record_.known_metrics();
  for (const v1::Metric& settings : experiment().metrics()) {
    const auto found =
        std::ranges::find(known, settings.name(), &stored::Definition::KnownMetric::name);
    metric_numbers_.push_back(static_cast<int>(found - known.begin()) + 1);
    v1::Experiment view;
    *view.mutable_reward() = RuleOf(settings, experiment().reward());
    *view.mutable_features() = experiment().features();
    metrics_.push_back({metric_numbers_.back(), settings, std::move(view)});
  }
}

const v1::Reward& Definition::rule(int metric) const {
  if (metric == kReward) return experiment().reward();
  return std::ranges::find(metrics_, metric, &Metric::number)->view.reward();
}

absl::StatusOr<int> Definition::FindMetric(absl::string_view name) const {
  if (name.empty()) return kReward;
  for (const Metric& metric : metrics_) {
    if (metric.settings.name() == name) return metric.number;
  }
  const std::string names = absl::StrJoin(
      metrics_, ", ",
      [](std::string* out, const Metric& metric) { out->append(metric.settings.name()); });
  return Invalid("metric", Quote(name), " is not a metric of ", experiment().name(), ", which has ",
                 names.empty() ? "none" : names);
}

absl::StatusOr<int> Definition::FindArm(absl::string_view field, absl::string_view name) const {
  const auto found =
      std::ranges::find_if(labels_, [&](const Label& label) { return label.name == name; });
  if (found != labels_.end()) return static_cast<int>(found - labels_.begin());
  return Invalid(field, Quote(name), " is not an arm of ", experiment().name());
}

bool Definition::IsReset(int arm, Millis time) const {
  if (time > last_reset_) return false;
  const auto own = record_.arm_reset_times().find(arm);
  return time <= (own == record_.arm_reset_times().end() ? record_.reset_time() : own->second);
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
  return LatestEnd(*this, first, last,
                   [](Millis window, Millis /*retract_for*/) { return window; });
}

Millis Definition::FinalTime(Millis first, Millis last) const {
  Millis longest = 0;
  for (const stored::Definition::KnownMetric& metric : record_.known_metrics()) {
    if (metric.added() <= last) longest = std::max(longest, metric.window());
  }
  return LatestEnd(*this, first, last, [&](Millis window, Millis retract_for) {
    return std::max(window, longest) + retract_for;
  });
}

}  // namespace banditd
