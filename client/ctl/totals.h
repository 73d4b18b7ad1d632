#pragma once

#include <string>

#include "client/ctl/command.h"
#include "client/ctl/session.h"

namespace banditd {

struct TotalsFlags {
  void AddTo(Command& command);
  bool any() const { return csv || final || !(from + to + metric + by + time_zone).empty(); }

  // These are dates or times in `time_zone`, and either may be empty.
  std::string from;
  std::string to;
  // "hour" or "day". Left empty, it is "day" if there is a `time_zone`.
  std::string by;
  std::string time_zone;
  // If this is set, the rewards and their sum are the metric's.
  std::string metric;
  // Leaves out the totals that can still change.
  bool final = false;
  bool csv = false;
};

// Prints an experiment's totals, or with no name those of all.
absl::Status PrintTotals(Session& session, const std::string& name, const TotalsFlags& flags);

}  // namespace banditd
