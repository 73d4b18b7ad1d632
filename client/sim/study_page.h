#pragma once

#include <string>
#include <vector>

#include "client/sim/study.h"

namespace banditd {

// An HTML page of a study's curves, which needs no script and no other file. `swept` names the
// parameter that variants with a value differ in.
std::string StudyPage(const std::string& title, const std::string& swept,
                      const std::vector<Variant>& variants, const Study& study);

}  // namespace banditd
