#pragma once

#include <string>
#include <vector>

#include "client/sim/study.h"

namespace banditd {

// Returns a self-contained HTML page of a study's curves. `swept` names the swept
// parameter, if the variants have values.
std::string StudyPage(const std::string& title, const std::string& swept,
                      const std::vector<Variant>& variants, const Study& study);

}  // namespace banditd
