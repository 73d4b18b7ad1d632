#pragma once

#include <algorithm>
#include <thread>

namespace banditd {

inline unsigned CoreCount() { return std::max(std::thread::hardware_concurrency(), 1U); }

}  // namespace banditd
