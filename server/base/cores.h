#pragma once

#include <sched.h>

#include <algorithm>
#include <thread>

namespace banditd {

// Returns how many cores the process may run on, which std::thread does not allow for.
inline unsigned CoreCount() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(std::thread::hardware_concurrency(), 1U);
}

}  // namespace banditd
