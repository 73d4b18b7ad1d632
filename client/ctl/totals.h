#pragma once

#include <string>

#include "client/ctl/session.h"

namespace banditd {

struct TotalsFlags {
  bool any() const { return csv || final || !from.empty() || !to.empty() || !metric.empty(); }

  // These are UTC dates or times, and either may be empty.
  std::string from;
  std::string to;
  // If this is set, the rewards and their sum are the metric's.
  std::string metric;
  // Leaves out the hours that can still change.
  bool final = false;
  bool csv = false;
};

// Prints an experiment's hourly totals.
absl::Status PrintTotals(Session& session, const std::string& name, const TotalsFlags& flags);

}  // namespace banditd
