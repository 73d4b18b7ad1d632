#pragma once

#include <string>

namespace banditd {

// Sends spdlog's output to standard error, one line for each message, as "text" or "json".
void SetUpLogging(const std::string& format, const std::string& level);

}  // namespace banditd
