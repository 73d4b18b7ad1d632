#pragma once

#include <sys/resource.h>

namespace banditd {

// Returns how many file descriptors the process may have.
inline rlim_t DescriptorLimit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

// Raises that to the hard limit. It is often 1,024, for the sake of programs that use select().
inline void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace banditd
