#include "server/engine/definition/edits.h"

#include <algorithm>
#include <array>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "google/protobuf/util/field_mask_util.h"
#include "google/protobuf/util/message_differencer.h"
#include "server/base/invalid.h"
#include "server/base/proto_time.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/metric_edits.h"
#include "server/engine/definition/past.h"
#include "server/engine/definition/validation.h"
#include "server/policy/plans/schedule.h"

namespace banditd {
namespace {

using google::protobuf::FieldMask;
using google::protobuf::util::FieldMaskUtil;
using google::protobuf::util::MessageDifferencer;

constexpr std::array<absl::string_view, 9> kEditable{
    "arms", "reward", "policy", "stopping", "metrics", "holdout", "budgets", "time_zone", "sticky"};

DefinitionPtr NewRevision(stored::Definition record, Millis now) {
  v1::Experiment& experiment = *record.mutable_experiment();
  *experiment.mutable_update_time() = ToTimestamp(now);
  RecordPause(now, record);
  // Counting on from the uid keeps an etag from matching a later experiment of the same name.
  uint64_t revision = 0;
  if (!absl::SimpleHexAtoi(experiment.etag(), &revision)) revision = record.uid();
  experiment.set_etag(absl::StrCat(absl::Hex(revision + 1)));
  return std::make_shared<const Definition>(std::move(record));
}

stored::Definition WithState(const Definition& current, v1::Experiment::State state) {
  stored::Definition record = current.record();
  record.mutable_experiment()->set_state(state);
  record.mutable_experiment()->clear_winner();
  record.clear_winner_proven();
  record.clear_winner_named();
  record.mutable_experiment()->clear_stop_time();
  return record;
}

// Computes the n at which `epsilon_below` fires, and refuses a rule that would fire at once or
// never.
absl::Status ComputeStop(v1::Experiment& experiment, const Progress& progress) {
  experiment.clear_stop_after_decisions();
  const v1::Stopping& stopping = experiment.stopping();
  if (stopping.rule_case() != v1::Stopping::kEpsilonBelow) return absl::OkStatus();

  constexpr absl::string_view kField = "stopping.epsilon_below";
  const v1::EpsilonGreedy& policy = experiment.policy().epsilon_greedy();
  const int active = CountActiveArms(experiment);
  const std::optional<int64_t> stop =
      FirstBelow(policy, active, stopping.epsilon_below(), progress.n);
  if (!stop) {
    return Invalid(kField, "can never fire, as the schedule does not fall below ",
                   stopping.epsilon_below(), "; raise it, change the schedule or drop the rule");
  }
  const bool fires_now = *stop == progress.n && experiment.state() == v1::Experiment::RUNNING &&
                         progress.MayStop(stopping);
  if (*stop == 0 || fires_now) {
    return absl::Status(
        progress.n == 0 ? absl::StatusCode::kInvalidArgument
                        : absl::StatusCode::kFailedPrecondition,
        absl::StrCat(kField, ": would fire at once, as epsilon is ",
                     EpsilonAt(policy, active, progress.n), " after ", FormatCount(progress.n),
                     " decisions; lower it, change the schedule or drop the rule"));
  }
  experiment.set_stop_after_decisions(*stop);
  return absl::OkStatus();
}

absl::StatusOr<FieldMask> ResolveMask(const FieldMask& mask, const v1::Experiment& wanted) {
  FieldMask resolved;
  const std::array is_set{
      !wanted.arms().empty(),    wanted.has_reward(),         wanted.has_policy(),
      wanted.has_stopping(),     !wanted.metrics().empty(),   wanted.has_holdout(),
      !wanted.budgets().empty(), !wanted.time_zone().empty(), wanted.sticky()};
  const bool everything = mask.paths_size() == 1 && mask.paths(0) == "*";
  if (everything || mask.paths().empty()) {
    for (size_t i = 0; i < kEditable.size(); ++i) {
      if (everything || is_set[i]) resolved.add_paths(std::string(kEditable[i]));
    }
    return resolved;
  }
  for (const std::string& path : mask.paths()) {
    const absl::string_view root = *absl::StrSplit(path, '.').begin();
    if (std::ranges::count(kEditable, root) == 0 ||
        !FieldMaskUtil::IsValidPath<v1::Experiment>(path)) {
      return Invalid("update_mask", Quote(path), " is not a field that can be edited; use ",
                     absl::StrJoin(kEditable, ", "), " or a path below them");
    }
  }
  return mask;
}

// Arms keep their numbers and, unless told otherwise, their states. Those left out are retired.
void CarryOverArms(const Definition& current, stored::Definition& record) {
  absl::flat_hash_map<absl::string_view, int> left_out;
  for (int number = 0; number < current.arm_count(); ++number) {
    left_out.emplace(current.arm(number).name(), number);
  }
  v1::Experiment& experiment = *record.mutable_experiment();
  record.clear_numbers();
  int next = current.arm_count();
  for (v1::Arm& arm : *experiment.mutable_arms()) {
    const auto known = left_out.extract(arm.name());
    record.add_numbers(known ? known.mapped() : next++);
    if (known && arm.state() == v1::Arm::STATE_UNSPECIFIED) {
      arm.set_state(current.arm(known.mapped()).state());
    }
  }
  for (int number = 0; number < current.arm_count(); ++number) {
    if (!left_out.contains(current.arm(number).name())) continue;
    v1::Arm& arm = *experiment.add_arms() = current.arm(number);
    arm.set_state(v1::Arm::RETIRED);
    record.add_numbers(number);
  }
}

}  // namespace

bool Progress::MayStop(const v1::Stopping& stopping) const {
  return !stopping.has_min_duration() ||
         now - started.value_or(now) >= ToMillis(stopping.min_duration());
}

absl::StatusOr<DefinitionPtr> Create(const v1::Experiment& wanted, uint64_t uid, Millis now) {
  stored::Definition record;
  record.set_uid(uid);
  record.set_evidence_round(now);
  v1::Experiment& experiment = *record.mutable_experiment() = wanted;
  if (wanted.state() != v1::Experiment::PAUSED) experiment.set_state(v1::Experiment::RUNNING);
  experiment.clear_etag();
  experiment.clear_winner();
  experiment.clear_stop_time();
  *experiment.mutable_create_time() = ToTimestamp(now);
  RETURN_IF_ERROR(ValidateAndFillDefaults(experiment));
  if (CountActiveArms(experiment) == 0)
    return Invalid("arms", "none is active; at least one must be");
  RETURN_IF_ERROR(ComputeStop(experiment, {.now = now}));
  for (int i = 0; i < experiment.arms_size(); ++i) record.add_numbers(i);
  RETURN_IF_ERROR(RegisterMetrics({}, now, record));
  return NewRevision(std::move(record), now);
}

absl::StatusOr<DefinitionPtr> Update(const Definition& current, const v1::Experiment& wanted,
                                     const FieldMask& mask, const Progress& progress) {
  RETURN_IF_ERROR(CheckEtag(current, wanted.etag()));
  ASSIGN_OR_RETURN(const FieldMask fields, ResolveMask(mask, wanted));
  stored::Definition record = current.record();
  v1::Experiment& experiment = *record.mutable_experiment();
  FieldMaskUtil::MergeOptions replace;
  replace.set_replace_message_fields(true);
  replace.set_replace_repeated_fields(true);
  FieldMaskUtil::MergeMessageTo(wanted, fields, replace, &experiment);
  if (experiment.arms().empty()) return Invalid("arms", "is empty; list at least one arm");
  CarryOverArms(current, record);
  CarryOverMetrics(current.experiment(), experiment);

  const v1::Experiment& before = current.experiment();
  if (experiment.reward().kind() == v1::Reward::KIND_UNSPECIFIED) {
    experiment.mutable_reward()->set_kind(before.reward().kind());
  }
  if (experiment.reward().kind() != before.reward().kind()) {
    return Invalid("reward.kind", "is ", v1::Reward::Kind_Name(before.reward().kind()),
                   " and cannot be edited; create a new experiment");
  }
  const auto same = [](const v1::Feature& a, const v1::Feature& b) {
    return MessageDifferencer::Equals(a, b);
  };
  const bool names_features =
      mask.paths().empty() ? !wanted.features().empty() : mask.paths(0) == "*";
  if (names_features && !std::ranges::equal(wanted.features(), before.features(), same)) {
    return Invalid("features", "cannot be edited; create a new experiment");
  }
  RETURN_IF_ERROR(ValidateAndFillDefaults(experiment));
  if (MessageDifferencer::Equals(experiment, before)) {
    return std::make_shared<const Definition>(current.record());
  }
  RETURN_IF_ERROR(ComputeStop(experiment, progress));

  RETURN_IF_ERROR(RegisterMetrics(before, progress.now, record));
  if (ToMillis(experiment.reward().window()) != current.window() ||
      ToMillis(experiment.reward().retract_for()) != current.retract_for())
    RecordPastWindow(current, progress.now, record);
  if (experiment.arms_size() > current.arm_count()) {
    stored::Definition::Addition& addition = *record.add_additions();
    addition.set_first_arm(current.arm_count());
    addition.set_time(progress.now);
  }
  const Definition next(record);
  RecordAbsences(current, next, progress.now, record);
  RecordPastSchedule(current, next, progress.n, record);
  const bool arms_changed = next.active() != current.active();
  if (arms_changed && progress.n > 0) record.set_arms_changed(true);
  if (arms_changed || !MessageDifferencer::Equals(experiment.stopping(), before.stopping()))
    record.clear_winner_proven();
  // Bets placed at one tolerance say nothing about another.
  if (experiment.stopping().has_evidence() != before.stopping().has_evidence() ||
      experiment.stopping().evidence().tolerance() != before.stopping().evidence().tolerance()) {
    record.set_evidence_round(std::max(progress.now, record.evidence_round() + 1));
  }
  return NewRevision(std::move(record), progress.now);
}

DefinitionPtr Pause(const Definition& current, Millis now) {
  return NewRevision(WithState(current, v1::Experiment::PAUSED), now);
}

absl::StatusOr<DefinitionPtr> Resume(const Definition& current, const Progress& progress) {
  stored::Definition record = WithState(current, v1::Experiment::RUNNING);
  RETURN_IF_ERROR(ValidateAndFillDefaults(*record.mutable_experiment()));
  RETURN_IF_ERROR(ComputeStop(*record.mutable_experiment(), progress));
  return NewRevision(std::move(record), progress.now);
}

absl::StatusOr<DefinitionPtr> Stop(const Definition& current, absl::string_view winner, Millis now,
                                   NamedBy named_by) {
  const v1::Experiment& before = current.experiment();
  if (!winner.empty() && current.FindActive(winner) == kNoArm) {
    return Invalid("winner", Quote(winner), " is not an active arm of ", before.name());
  }
  stored::Definition record = current.record();
  v1::Experiment& experiment = *record.mutable_experiment();
  if (before.state() != v1::Experiment::STOPPED) {
    experiment.set_state(v1::Experiment::STOPPED);
    *experiment.mutable_stop_time() = ToTimestamp(now);
  }
  if (!winner.empty() && winner != before.winner()) {
    experiment.set_winner(std::string(winner));
    record.set_winner_proven(named_by == NamedBy::kEvidenceRule);
    record.set_winner_named(named_by == NamedBy::kOperator);
  }
  return NewRevision(std::move(record), now);
}

DefinitionPtr Reset(const Definition& current, int arm, Millis now) {
  stored::Definition record = current.record();
  record.clear_winner_proven();
  // A reset reaches at least as far as the earlier ones, whatever their servers' clocks said.
  now = std::max(now, record.reset_time());
  for (const auto& earlier : record.arm_reset_times()) now = std::max(now, earlier.second);
  if (arm == kNoArm) {
    record.set_reset_time(now);
    record.clear_arm_reset_times();
  } else {
    (*record.mutable_arm_reset_times())[arm] = now;
    // Its traffic now covers another stretch of time than the others'.
    record.set_arms_changed(true);
  }
  return NewRevision(std::move(record), now);
}

absl::Status CheckEtag(const Definition& current, absl::string_view etag) {
  if (etag.empty() || etag == current.experiment().etag()) return absl::OkStatus();
  return absl::AbortedError(absl::StrCat("etag: ", current.experiment().name(),
                                         " has changed since it was read; read it and try again"));
}

}  // namespace banditd
