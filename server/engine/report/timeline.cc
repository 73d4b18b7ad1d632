#include "server/engine/report/timeline.h"

#include <algorithm>

#include "google/protobuf/util/time_util.h"
#include "server/base/proto_time.h"
#include "server/policy/plans/schedule.h"

namespace banditd {
namespace {

// These are judgements. A history has about as many periods as a short timeline has steps, and a
// chart has room for a few hundred.
constexpr Millis kMaxShortSpan = 6 * kHour;
constexpr int kMaxShortSteps = 90;
constexpr int kMaxLongSteps = 240;
constexpr int kSchedulePoints = 200;
constexpr int kPastSchedulePoints = 40;

// Whether the periods show that time in finer detail than the hours do.
bool PeriodsAreFiner(const Definition& definition, const History& history, Millis start,
                     Millis end) {
  // A reset takes an arm's earlier traffic out of the periods.
  const auto is_later = [&](const auto& reset) { return reset.second >= start; };
  const auto& resets = definition.record().arm_reset_times();
  if (end - start > kMaxShortSpan || definition.IsReset(kNoArm, start) ||
      std::any_of(resets.begin(), resets.end(), is_later))
    return false;
  bool any = false;
  for (const Period& period : history.periods()) {
    if (period.last < start || period.first >= end) continue;
    if (period.last - period.first >= kHour) return false;
    any = true;
  }
  return any;
}

Millis ShortStep(Millis span) {
  for (const Millis step : {100, 200, 500, 1000, 2000, 5000, 10'000, 30'000, 60'000, 120'000}) {
    if (span <= step * kMaxShortSteps) return step;
  }
  return kHour / 12;
}

Millis LongStep(Millis span) {
  for (const int hours : {1, 2, 3, 6, 12}) {
    if (span <= hours * kHour * kMaxLongSteps) return hours * kHour;
  }
  return ((span - 1) / (kDay * kMaxLongSteps) + 1) * kDay;
}

void AddSchedule(const stored::Definition::PastSchedule& schedule, int64_t points,
                 v1::Timeline& timeline) {
  v1::Timeline::Schedule& curve = *timeline.add_schedules();
  const int64_t length = schedule.until() - schedule.from();
  points = std::min(points, length);
  for (int64_t i = 0; i <= points; ++i) {
    const int64_t n = schedule.from() + length / points * i + length % points * i / points;
    curve.add_decisions(n);
    curve.add_epsilon(EpsilonAt(schedule.policy(), schedule.active_arms(), n));
  }
}

// The present schedule goes a little past the present, or past the stop.
void AddSchedules(const Definition& definition, int64_t n, v1::Timeline& timeline) {
  for (const auto& past : definition.record().past_schedules())
    AddSchedule(past, kPastSchedulePoints, timeline);
  if (!definition.experiment().policy().has_epsilon_greedy()) return;
  stored::Definition::PastSchedule present;
  present.set_from(definition.record().schedule_from());
  const int64_t last =
      std::min(std::max({n, present.from(), definition.stop_after_decisions()}), INT64_MAX / 2);
  present.set_until(last + std::max<int64_t>(last / 20, 20));
  *present.mutable_policy() = definition.experiment().policy().epsilon_greedy();
  present.set_active_arms(static_cast<int>(definition.active().size()));
  AddSchedule(present, kSchedulePoints, timeline);
}

}  // namespace

TimelineBuilder::TimelineBuilder(const Definition& definition, const Statistics& statistics,
                                 Options options)
    : definition_(definition), statistics_(statistics), arms_(std::move(options.arms)) {
  const Millis end = std::min(options.end, options.now + 1);
  const Millis start = std::min(options.start, end - 1);
  const bool is_short = PeriodsAreFiner(definition, statistics.history, start, end);
  step_ = is_short ? ShortStep(end - start) : LongStep(end - start);
  start_ = start / step_ * step_;
  const int steps = static_cast<int>((end - 1 - start_) / step_ + 1);
  end_ = std::min(start_ + steps * step_, options.now + 1);

  *timeline_.mutable_start_time() = ToTimestamp(start_);
  *timeline_.mutable_end_time() = ToTimestamp(end_);
  *timeline_.mutable_step() = google::protobuf::util::TimeUtil::MillisecondsToDuration(step_);
  timeline_.set_learned_only(is_short);
  for (int i = 0; i < steps; ++i) {
    timeline_.add_selections(0);
    timeline_.add_reward_sums(0);
    timeline_.add_observations(0);
  }
  for (const int number : arms_) {
    v1::Timeline::Arm& arm = *timeline_.add_arms();
    arm.set_name(definition.arm(number).name());
    *arm.mutable_selections() = timeline_.selections();
  }
}

void TimelineBuilder::AddHour(int64_t hour, const ArmSums& sums) {
  AddShare(static_cast<int>((hour * kHour - start_) / step_), 1, sums);
}

void TimelineBuilder::AddShare(int step, double share, const ArmSums& sums) {
  const auto add = [&](google::protobuf::RepeatedField<double>* column, auto value) {
    (*column)[step] += share * static_cast<double>(value);
  };
  Sums total;
  for (const auto& [key, cell] : sums) {
    if (HourlyKey::From(key).metric == kReward) total += cell;
  }
  add(timeline_.mutable_selections(), total.selections);
  add(timeline_.mutable_reward_sums(), total.ReportedSum());
  add(timeline_.mutable_observations(),
      CountValues(definition_.experiment().reward().kind(), total));
  for (int i = 0; i < timeline_.arms_size(); ++i)
    add(timeline_.mutable_arms(i)->mutable_selections(), sums.Get(arms_[i]).selections);
}

Millis TimelineBuilder::RunningTime(Millis from, Millis until) const {
  Millis running = until - from;
  for (const stored::Definition::Pause& pause : definition_.record().pauses()) {
    const Millis pause_end = pause.until() == 0 ? until : std::min(until, pause.until());
    running -= std::max<Millis>(pause_end - std::max(from, pause.from()), 0);
  }
  return std::max<Millis>(running, 0);
}

// A period's traffic is spread evenly over the part of it for which the experiment ran. One that
// lies within a pause, as a replica's last decisions may, is spread over all of it.
void TimelineBuilder::AddPeriod(const Period& period) {
  const bool ran = RunningTime(period.first, period.last + 1) > 0;
  const auto weight = [&](Millis from, Millis until) {
    from = std::max(from, period.first);
    until = std::min(until, period.last + 1);
    return static_cast<double>(until <= from ? 0 : ran ? RunningTime(from, until) : until - from);
  };
  const double whole = weight(period.first, period.last + 1);
  for (int step = 0; step < timeline_.selections_size(); ++step) {
    const double part = weight(start_ + step * step_, start_ + (step + 1) * step_);
    if (part > 0) AddShare(step, part / whole, period.arms);
  }
}

v1::Timeline TimelineBuilder::Finish() && {
  if (!needs_hours()) {
    for (const Period& period : statistics_.history.periods()) AddPeriod(period);
  }
  for (const stored::Definition::Pause& stored : definition_.record().pauses()) {
    v1::Timeline::Pause& pause = *timeline_.add_pauses();
    *pause.mutable_start_time() = ToTimestamp(stored.from());
    if (stored.until() != 0) *pause.mutable_end_time() = ToTimestamp(stored.until());
  }
  AddSchedules(definition_, statistics_.running_decisions, timeline_);
  return std::move(timeline_);
}

}  // namespace banditd
