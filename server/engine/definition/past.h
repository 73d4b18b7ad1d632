// What a definition remembers of its earlier revisions. Each list is bounded.
#pragma once

#include "server/engine/definition/definition.h"

namespace banditd {

// Each adds to `record`, which is to follow `current`.
void RecordPastWindow(const Definition& current, Millis now, stored::Definition& record);
void RecordAbsences(const Definition& current, const Definition& next, Millis now,
                    stored::Definition& record);
// `n` is the number of decisions that have been made while running.
void RecordPastSchedule(const Definition& current, const Definition& next, int64_t n,
                        stored::Definition& record);

// Begins or ends a pause, if the record's state calls for that.
void RecordPause(Millis now, stored::Definition& record);

}  // namespace banditd
