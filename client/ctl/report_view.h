#pragma once

#include <string>

#include "bandit/v1/report.pb.h"
#include "server/base/v1.h"

namespace banditd {

// Lays a report out for a terminal.
std::string ShowReport(const v1::Report& report);

}  // namespace banditd
