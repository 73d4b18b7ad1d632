#pragma once

#include <optional>
#include <string>

#include "client/eval/rows.h"

namespace banditd {

// One line of a decision log, of any type.
struct LogLine {
  // Parses `text` in place, so the views point into it. Returns false if it is not a line of a
  // decision log.
  bool Parse(std::string& text);

  absl::string_view type;
  Row row;
  absl::string_view kind;
  absl::string_view outcome;
  absl::string_view metric;
  absl::string_view event_id;
  // Release 0.1.0 did not write this.
  std::optional<bool> awaits_impression;
  Millis created = 0;
  Millis closes = 0;
  int64_t dropped_decisions = 0;
  int64_t dropped_feedback = 0;
};

}  // namespace banditd
