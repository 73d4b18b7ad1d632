#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/ctl/command.h"
#include "client/ctl/session.h"

namespace banditd {

// The shells' scripts run this hidden command, with the words up to the cursor.
inline constexpr std::string_view kCompleteCommand = "__complete";

// Prints what the last word may become, one on each line. If it prints nothing, the shell offers
// files. `flags` are those that `app` sets.
void PrintCompletions(CLI::App& app, const SessionFlags& flags, std::vector<std::string> words);

}  // namespace banditd
