#pragma once

#include <string>

#include "client/ctl/session.h"

namespace banditd {

// Prints an experiment's hourly totals. `from` and `to` are UTC dates or times, or empty for no
// bound.
absl::Status PrintTotals(Session& session, const std::string& name, const std::string& from,
                         const std::string& to, bool csv);

}  // namespace banditd
