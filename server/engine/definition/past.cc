#include "server/engine/definition/past.h"

#include <algorithm>

#include "google/protobuf/util/message_differencer.h"

namespace banditd {
namespace {

// timeline.proto documents this.
constexpr int kMaxTimelineEntries = 100;

template <typename List>
void KeepLatest(int count, List& list) {
  list.DeleteSubrange(0, std::max(0, list.size() - count));
}

}  // namespace

void RecordPastWindow(const Definition& current, Millis now, stored::Definition& record) {
  auto& past_windows = *record.mutable_past_windows();
  past_windows.Add()->set_until(now);
  past_windows.rbegin()->set_window(current.window());
  past_windows.rbegin()->set_retract_for(current.retract_for());
  // This bounds a definition that is edited again and again. Beyond it the oldest two merge, and
  // keep the longer window.
  constexpr int kMaxPastWindows = 32;
  if (past_windows.size() <= kMaxPastWindows) return;
  past_windows[1].set_window(std::max(past_windows[0].window(), past_windows[1].window()));
  past_windows[1].set_retract_for(
      std::max(RetractForOf(past_windows[0]), RetractForOf(past_windows[1])));
  past_windows.erase(past_windows.begin());
}

void RecordAbsences(const Definition& current, const Definition& next, Millis now,
                    stored::Definition& record) {
  auto& absences = *record.mutable_absences();
  for (stored::Definition::Absence& absence : absences) {
    if (absence.until() == 0 && next.arm(absence.arm()).state() == v1::Arm::ACTIVE)
      absence.set_until(now);
  }
  for (const int arm : current.active()) {
    if (next.arm(arm).state() != v1::Arm::PAUSED) continue;
    stored::Definition::Absence& absence = *absences.Add();
    absence.set_arm(arm);
    absence.set_from(now);
  }
  // This bounds a definition whose arms are paused again and again. Only the gain depends on them.
  constexpr int kMaxAbsences = 1000;
  KeepLatest(kMaxAbsences, absences);
}

void RecordPastSchedule(const Definition& current, const Definition& next, int64_t n,
                        stored::Definition& record) {
  const v1::Policy& policy = current.experiment().policy();
  if (google::protobuf::util::MessageDifferencer::Equals(policy, next.experiment().policy()) &&
      (!policy.epsilon_greedy().has_decay() || next.active().size() == current.active().size()))
    return;
  if (n <= record.schedule_from()) return;
  if (policy.has_epsilon_greedy()) {
    stored::Definition::PastSchedule& past = *record.add_past_schedules();
    past.set_from(record.schedule_from());
    past.set_until(n);
    *past.mutable_policy() = policy.epsilon_greedy();
    past.set_active_arms(static_cast<int>(current.active().size()));
    KeepLatest(kMaxTimelineEntries, *record.mutable_past_schedules());
  }
  record.set_schedule_from(n);
}

void RecordPause(Millis now, stored::Definition& record) {
  auto& pauses = *record.mutable_pauses();
  const bool was_running = pauses.empty() || pauses.rbegin()->until() != 0;
  const bool is_running = record.experiment().state() == v1::Experiment::RUNNING;
  if (was_running && !is_running) pauses.Add()->set_from(now);
  if (is_running && !was_running) pauses.rbegin()->set_until(now);
  KeepLatest(kMaxTimelineEntries, pauses);
}

}  // namespace banditd
