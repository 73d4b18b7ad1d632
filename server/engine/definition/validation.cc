#include "server/engine/definition/validation.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/campaign_validation.h"
#include "server/engine/definition/definition.h"
#include "server/engine/definition/field_checks.h"
#include "server/engine/definition/limits.h"
#include "server/engine/definition/url.h"
#include "server/policy/plans/evidence.h"
#include "server/policy/statistics/feature_space.h"

namespace banditd {
namespace {

// Room for what wraps an experiment in a response, and for the fields that the server sets.
constexpr size_t kEnvelopeBytes = 1024;
// The most bytes that an arm's figures, and a segment with its three names, take in a report.
constexpr size_t kArmReportBytes = 110;
constexpr size_t kMetricReportBytes = 80;
constexpr size_t kBudgetReportBytes = kMaxNameBytes + 70;
constexpr size_t kSegmentReportBytes = 3 * kMaxNameBytes + 50;

absl::Status CheckName(absl::string_view field, const std::string& name) {
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (!name.empty() && name.size() <= kMaxNameBytes && absl::ascii_isalnum(name[0]) &&
      std::ranges::all_of(name, is_allowed)) {
    return absl::OkStatus();
  }
  return Invalid(field, Quote(name), " is not a name; use 1 to ", kMaxNameBytes,
                 " letters, digits, '.', '_' and '-', starting with a letter or a digit");
}

absl::Status ValidateArms(v1::Experiment& experiment, size_t max_bytes) {
  if (experiment.arms().empty()) return Invalid("arms", "is empty; list at least one arm");
  absl::flat_hash_map<absl::string_view, int> indexes;
  int live = 0;
  size_t report_bytes = 4 * kEnvelopeBytes + CountDimensions(experiment) * kSegmentReportBytes;
  size_t bytes_per_arm = kArmReportBytes;
  for (const v1::Metric& metric : experiment.metrics())
    bytes_per_arm += metric.name().size() + kMetricReportBytes;
  report_bytes +=
      experiment.metrics_size() * kEnvelopeBytes + experiment.budgets_size() * kBudgetReportBytes;
  for (int i = 0; i < experiment.arms_size(); ++i) {
    v1::Arm& arm = *experiment.mutable_arms(i);
    const auto field = [i](const char* name) { return absl::StrCat("arms[", i, "].", name); };
    if (!CheckLabel("", arm.name()).ok()) return CheckLabel(field("name"), arm.name());
    if (const auto [earlier, inserted] = indexes.emplace(arm.name(), i); !inserted) {
      return Invalid(field("name"), Quote(arm.name()), " is already used by arms[", earlier->second,
                     "]");
    }
    if (arm.payload().size() > kMaxPayloadBytes) {
      return Invalid(field("payload"), "has ", arm.payload().size(), " bytes; the limit is 64 KiB");
    }
    if (!arm.url().empty()) RETURN_IF_ERROR(CheckUrl(field("url"), arm.url()));
    if (!v1::Arm::State_IsValid(arm.state())) return Invalid(field("state"), "is unknown");
    if (arm.state() == v1::Arm::STATE_UNSPECIFIED) arm.set_state(v1::Arm::ACTIVE);
    if (arm.state() != v1::Arm::RETIRED) ++live;
    report_bytes += arm.name().size() + bytes_per_arm;
  }
  if (live > kMaxLiveArms) {
    return Invalid("arms", FormatCount(live), " are not retired; the limit is ",
                   FormatCount(kMaxLiveArms));
  }
  if (std::max(report_bytes, experiment.ByteSizeLong() + kEnvelopeBytes) > max_bytes) {
    return Invalid("arms", "with these, retired ones included, the experiment or its report would ",
                   "pass the limit of 4 MiB; shorten payloads or start a new experiment");
  }
  return absl::OkStatus();
}

absl::Status ValidateFeatures(const v1::Experiment& experiment) {
  if (experiment.features().empty()) return absl::OkStatus();
  if (experiment.features_size() > kMaxFeatures)
    return Invalid("features", "there are more than ", kMaxFeatures);
  absl::flat_hash_set<absl::string_view> names;
  for (int i = 0; i < experiment.features_size(); ++i) {
    const v1::Feature& feature = experiment.features(i);
    const std::string field = absl::StrCat("features[", i, "]");
    RETURN_IF_ERROR(CheckName(field + ".name", feature.name()));
    if (!names.insert(feature.name()).second)
      return Invalid(field + ".name", Quote(feature.name()), " is used twice");
    absl::flat_hash_set<absl::string_view> categories;
    for (const std::string& category : feature.categories()) {
      if (category.size() > kMaxNameBytes || !categories.insert(category).second) {
        return Invalid(field + ".categories", Quote(category), " is listed twice, or is over ",
                       kMaxNameBytes, " bytes");
      }
    }
  }
  if (ModelSize(experiment, experiment.arms_size()) > kMaxModelSize) {
    return Invalid(
        "features", experiment.arms_size(), " arms times ", CountDimensions(experiment),
        " dimensions squared is over the limit of 4 million; use fewer arms or categories");
  }
  if (experiment.stopping().rule_case() == v1::Stopping::RULE_NOT_SET) return absl::OkStatus();
  return Invalid("stopping",
                 "an experiment with features has no single winner to stop on; drop the rule, and "
                 "lower the exploration instead");
}

// `field` is the path of the reward, or of a metric.
absl::Status ValidateRule(const std::string& field, v1::Reward& reward) {
  if (!v1::Reward::Kind_IsValid(reward.kind())) {
    return Invalid(field + ".kind", "is unknown; use CLICK, REVENUE or SCORE");
  }
  if (reward.kind() == v1::Reward::KIND_UNSPECIFIED) reward.set_kind(v1::Reward::CLICK);
  const bool is_click = reward.kind() == v1::Reward::CLICK;
  if (!reward.has_window()) reward.mutable_window()->set_seconds(kDay / kSecond);
  if (!reward.has_min()) reward.set_min(0);
  if (!reward.has_max()) reward.set_max(is_click ? 1 : kMaxReward);

  RETURN_IF_ERROR(CheckDuration(field + ".window", reward.window(), 1, kMaxWindow));
  if (is_click && (reward.min() != 0 || reward.max() != 1)) {
    return Invalid(field, "a CLICK is 0 or 1; for another min or max use REVENUE or SCORE");
  }
  RETURN_IF_ERROR(CheckRange(field + ".min", reward.min(), -kMaxReward, kMaxReward));
  RETURN_IF_ERROR(CheckRange(field + ".max", reward.max(), -kMaxReward, kMaxReward));
  if (reward.has_cap()) {
    if (is_click)
      return Invalid(field + ".cap", "a CLICK is 0 or 1; a cap is for REVENUE or SCORE");
    RETURN_IF_ERROR(CheckRange(field + ".cap", reward.cap(), 1 / kMaxReward, kMaxReward));
  }
  if (reward.max() > reward.min()) return absl::OkStatus();
  return Invalid(field + ".max", "is ", reward.max(), "; it must be above min, ", reward.min());
}

absl::Status ValidateReward(v1::Reward& reward) {
  RETURN_IF_ERROR(ValidateRule("reward", reward));
  if (!reward.has_retract_for())
    reward.mutable_retract_for()->set_seconds(kDefaultRetractFor / kSecond);
  google::protobuf::Duration& retract_for = *reward.mutable_retract_for();
  RETURN_IF_ERROR(CheckDuration("reward.retract_for", retract_for, 0, kMaxRetractFor));
  retract_for.set_seconds(retract_for.seconds() + (retract_for.nanos() > 0 ? 1 : 0));
  retract_for.clear_nanos();
  return absl::OkStatus();
}

absl::Status ValidateMetrics(v1::Experiment& experiment) {
  if (experiment.metrics_size() > kMaxLiveMetrics)
    return Invalid("metrics", "has ", experiment.metrics_size(), "; the limit is ",
                   kMaxLiveMetrics);
  absl::flat_hash_set<absl::string_view> names;
  for (int i = 0; i < experiment.metrics_size(); ++i) {
    v1::Metric& metric = *experiment.mutable_metrics(i);
    const std::string field = absl::StrCat("metrics[", i, "]");
    RETURN_IF_ERROR(CheckName(field + ".name", metric.name()));
    if (!names.insert(metric.name()).second)
      return Invalid(field + ".name", Quote(metric.name()), " is used twice");
    v1::Reward rule = RuleOf(metric, experiment.reward());
    RETURN_IF_ERROR(ValidateRule(field, rule));
    metric.set_kind(rule.kind());
    *metric.mutable_window() = rule.window();
    metric.set_min(rule.min());
    metric.set_max(rule.max());
  }
  if (experiment.features().empty() ||
      ModelSize(experiment, experiment.arms_size()) * (1 + experiment.metrics_size()) <=
          kMaxModelSize)
    return absl::OkStatus();
  return Invalid("metrics",
                 "each has a model as large as the reward's, and together they pass the limit ",
                 "of 4 million; use fewer metrics, arms or categories");
}

absl::Status ValidateHoldout(const v1::Experiment& experiment) {
  const v1::Holdout& holdout = experiment.holdout();
  RETURN_IF_ERROR(CheckRange("holdout.share", holdout.share(), 0, 1));
  // A reward is weighted by 1 over its group's share, which must stay far from overflow.
  constexpr double kMinShare = 1e-6;
  if (const double smaller = std::min(holdout.share(), 1 - holdout.share());
      smaller > 0 && smaller < kMinShare / 2)
    return Invalid("holdout.share",
                   "leaves one group under a millionth; give 0, 1 or a share further from them");
  if (holdout.arm().empty() ||
      std::ranges::count(experiment.arms(), holdout.arm(), &v1::Arm::name) > 0)
    return absl::OkStatus();
  return Invalid("holdout.arm", Quote(holdout.arm()),
                 " is not an arm; name one, or leave it out for an equal split");
}

// An arm's total may pass `reward.max` through several events, so only a CLICK's mean is bounded by
// it.
absl::Status ValidatePriors(const v1::Experiment& experiment) {
  const bool is_click = experiment.reward().kind() == v1::Reward::CLICK;
  for (int i = 0; i < experiment.arms_size(); ++i) {
    if (!experiment.arms(i).has_prior()) continue;
    const v1::Prior& prior = experiment.arms(i).prior();
    const std::string field = absl::StrCat("arms[", i, "].prior.");
    const auto selections = static_cast<double>(prior.selections());
    RETURN_IF_ERROR(CheckPositive(field + "selections", selections));
    const double most = selections * (is_click ? 1 : kMaxReward);
    RETURN_IF_ERROR(CheckRange(field + "reward_sum", prior.reward_sum(),
                               experiment.reward().min() < 0 ? -most : 0, most));
  }
  return absl::OkStatus();
}

template <typename Curve>
absl::Status ValidateEnds(Curve& curve) {
  if (!curve.has_start()) curve.set_start(1);
  RETURN_IF_ERROR(CheckRange("start", curve.start(), 0, 1));
  return CheckRange("end", curve.end(), 0, curve.start());
}

absl::Status ValidateSteps(const v1::EpsilonGreedy::Steps& schedule) {
  const auto& steps = schedule.steps();
  if (steps.empty() || steps[0].after() != 0) return Invalid("steps", "must begin with after: 0");
  for (int i = 0; i < steps.size(); ++i) {
    RETURN_IF_ERROR(CheckRange(absl::StrCat("steps[", i, "].epsilon"), steps[i].epsilon(), 0, 1));
    if (i > 0 && steps[i].after() <= steps[i - 1].after()) {
      return Invalid(absl::StrCat("steps[", i, "].after"), "is ", steps[i].after(),
                     "; it must be above the one before, ", steps[i - 1].after());
    }
  }
  return absl::OkStatus();
}

// Its errors name fields from inside the schedule.
absl::Status ValidateSchedule(v1::EpsilonGreedy& policy) {
  switch (policy.schedule_case()) {
    case v1::EpsilonGreedy::kDecay: {
      auto& decay = *policy.mutable_decay();
      if (!decay.has_c()) decay.set_c(5);
      RETURN_IF_ERROR(CheckPositive("max_metric", decay.max_metric()));
      RETURN_IF_ERROR(CheckPositive("practical_difference", decay.practical_difference()));
      return CheckPositive("c", decay.c());
    }
    case v1::EpsilonGreedy::kInverseN:
      if (!policy.inverse_n().has_c()) policy.mutable_inverse_n()->set_c(1);
      return CheckPositive("c", policy.inverse_n().c());
    case v1::EpsilonGreedy::kLinear:
      RETURN_IF_ERROR(ValidateEnds(*policy.mutable_linear()));
      return CheckPositive("decisions", static_cast<double>(policy.linear().decisions()));
    case v1::EpsilonGreedy::kExponential:
      RETURN_IF_ERROR(ValidateEnds(*policy.mutable_exponential()));
      return CheckPositive("half_life", static_cast<double>(policy.exponential().half_life()));
    case v1::EpsilonGreedy::kSteps:
      return ValidateSteps(policy.steps());
    default:
      return CheckRange("epsilon", policy.constant().epsilon(), 0, 1);
  }
}

absl::Status ValidatePolicy(v1::Policy& policy, int active_arms) {
  if (!policy.has_epsilon_greedy()) {
    return CheckRange("policy.thompson.min_share", policy.mutable_thompson()->min_share(), 0,
                      1.0 / std::max(active_arms, 1));
  }
  v1::EpsilonGreedy& greedy = *policy.mutable_epsilon_greedy();
  const auto* schedule = v1::EpsilonGreedy::descriptor()->FindFieldByNumber(greedy.schedule_case());
  if (schedule == nullptr) {
    return Invalid("policy.epsilon_greedy", "has no schedule; give constant, decay, inverse_n, ",
                   "linear, exponential or steps");
  }
  const absl::Status status = ValidateSchedule(greedy);
  if (status.ok()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("policy.epsilon_greedy.", schedule->name(), ".", status.message()));
}

absl::Status ValidateEvidence(v1::Experiment& experiment) {
  auto& rule = *experiment.mutable_stopping()->mutable_evidence();
  if (!rule.has_confidence()) rule.set_confidence(0.95);
  if (!rule.has_tolerance()) rule.set_tolerance(0.05);
  RETURN_IF_ERROR(CheckRange("stopping.evidence.confidence", rule.confidence(), 0.5, 0.999999));
  RETURN_IF_ERROR(CheckRange("stopping.evidence.tolerance", rule.tolerance(), 0, 0.9));

  constexpr absl::string_view kField = "stopping.evidence";
  if (experiment.reward().kind() != v1::Reward::CLICK) {
    return Invalid(kField, "its test counts clicks, so it needs reward.kind CLICK");
  }
  const int active = CountActiveArms(experiment);
  if (active > kMaxEvidenceArms || (active < 2 && experiment.state() == v1::Experiment::RUNNING)) {
    return Invalid(kField, "it compares 2 to ", kMaxEvidenceArms, " active arms, not ", active,
                   "; change the arms or the rule, or stop the experiment");
  }
  return absl::OkStatus();
}

absl::Status ValidateStopping(v1::Experiment& experiment) {
  const v1::Stopping& stopping = experiment.stopping();
  RETURN_IF_ERROR(CheckDuration("stopping.min_duration", stopping.min_duration(), 0, 3650 * kDay));
  if (stopping.has_evidence()) return ValidateEvidence(experiment);
  if (stopping.rule_case() == v1::Stopping::kEpsilonBelow) {
    if (experiment.policy().has_epsilon_greedy()) {
      return CheckRange("stopping.epsilon_below", stopping.epsilon_below(), 0, 1);
    }
    return Invalid("stopping.epsilon_below", "can never fire, as the policy thompson has no ",
                   "epsilon; use epsilon_greedy or another rule");
  }
  if (stopping.has_min_duration()) {
    return Invalid("stopping.min_duration", "needs a rule beside it: epsilon_below or evidence");
  }
  experiment.clear_stopping();
  return absl::OkStatus();
}

absl::Status Validate(v1::Experiment& experiment, size_t max_bytes) {
  experiment.DiscardUnknownFields();
  RETURN_IF_ERROR(CheckName("name", experiment.name()));
  RETURN_IF_ERROR(ValidateFeatures(experiment));
  RETURN_IF_ERROR(ValidateArms(experiment, max_bytes));
  RETURN_IF_ERROR(ValidateReward(*experiment.mutable_reward()));
  RETURN_IF_ERROR(ValidateMetrics(experiment));
  RETURN_IF_ERROR(ValidateHoldout(experiment));
  RETURN_IF_ERROR(ValidatePriors(experiment));
  RETURN_IF_ERROR(ValidateCampaign(experiment));
  RETURN_IF_ERROR(ValidatePolicy(*experiment.mutable_policy(), CountActiveArms(experiment)));
  return ValidateStopping(experiment);
}

}  // namespace

absl::Status ValidateAndFillDefaults(v1::Experiment& experiment) {
  return Validate(experiment, kMaxMessageBytes);
}

absl::Status ValidateStored(v1::Experiment& experiment) {
  return Validate(experiment, 2 * kMaxMessageBytes);
}

bool IsName(const std::string& name) { return CheckName("name", name).ok(); }

std::string NameOfUnnamed(uint64_t uid) { return absl::StrCat("damaged-", absl::Hex(uid)); }

int CountActiveArms(const v1::Experiment& experiment) {
  return static_cast<int>(std::ranges::count(experiment.arms(), v1::Arm::ACTIVE, &v1::Arm::state));
}

bool IsSchedule(v1::EpsilonGreedy policy) {
  return policy.schedule_case() != v1::EpsilonGreedy::SCHEDULE_NOT_SET &&
         ValidateSchedule(policy).ok();
}

}  // namespace banditd
