#include "server/engine/definition/decode_definition.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "server/engine/definition/field_checks.h"
#include "server/engine/definition/limits.h"
#include "server/engine/definition/validation.h"

namespace banditd {
namespace {

bool NumbersEachArmOnce(const stored::Definition& record) {
  std::vector<int> numbers(record.numbers().begin(), record.numbers().end());
  std::vector<int> expected(record.experiment().arms_size());
  std::ranges::sort(numbers);
  std::iota(expected.begin(), expected.end(), 0);
  return numbers == expected;
}

bool KnowsEachMetric(const stored::Definition& record) {
  using KnownMetric = stored::Definition::KnownMetric;
  const auto& known = record.known_metrics();
  return known.size() <= kMaxMetricNumber &&
         std::ranges::all_of(known,
                             [](const KnownMetric& metric) { return IsTime(metric.window()); }) &&
         std::ranges::all_of(record.experiment().metrics(), [&](const v1::Metric& metric) {
           return std::ranges::count(known, metric.name(), &KnownMetric::name) == 1;
         });
}

bool HasSoundTimeline(const stored::Definition& record) {
  const auto is_pause = [](const stored::Definition::Pause& pause) {
    return IsTime(pause.from()) && IsTime(pause.until());
  };
  const auto is_schedule = [](const stored::Definition::PastSchedule& past) {
    return IsCount(past.from()) && IsCount(past.until()) && past.from() < past.until() &&
           past.active_arms() >= 0 && IsSchedule(past.policy());
  };
  return IsCount(record.schedule_from()) && std::ranges::all_of(record.pauses(), is_pause) &&
         std::ranges::all_of(record.past_schedules(), is_schedule);
}

// Checks the fields that the server sets, which validation leaves alone.
bool HasSoundState(const stored::Definition& record) {
  const v1::Experiment& experiment = record.experiment();
  const auto is_window = [](const stored::Definition::PastWindow& past) {
    return IsTime(past.until()) && past.window() >= 0 && past.window() <= kMaxWindow &&
           IsTime(past.retract_for());
  };
  const auto is_absence = [&](const stored::Definition::Absence& absence) {
    return absence.arm() >= 0 && absence.arm() < experiment.arms_size() && IsTime(absence.from()) &&
           IsTime(absence.until());
  };
  return experiment.state() != v1::Experiment::STATE_UNSPECIFIED &&
         v1::Experiment::State_IsValid(experiment.state()) &&
         experiment.stop_after_decisions() >= 0 && IsTimestamp(experiment.create_time()) &&
         IsTimestamp(experiment.update_time()) && IsTimestamp(experiment.stop_time()) &&
         IsTime(record.evidence_round()) && KnowsEachMetric(record) && NumbersEachArmOnce(record) &&
         std::ranges::all_of(record.past_windows(), is_window) &&
         std::ranges::all_of(record.absences(), is_absence);
}

}  // namespace

absl::StatusOr<DefinitionPtr> DecodeDefinition(absl::string_view bytes) {
  stored::Definition record;
  if (!record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      !HasSoundState(record) || !HasSoundTimeline(record) ||
      !ValidateStored(*record.mutable_experiment()).ok()) {
    return absl::DataLossError("the store holds a damaged definition");
  }
  return std::make_shared<const Definition>(std::move(record));
}

}  // namespace banditd
