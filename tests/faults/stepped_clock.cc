// Preloaded into a server, this adds to its wall clock the seconds that the symbolic link
// $CLOCK_STEP names. The kernel's clock stays right, so a step ahead also stalls any wait that is
// timed by the wall clock, just as a real step back would.
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <ctime>

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  // NOLINTNEXTLINE(concurrency-mt-unsafe): The server sets no variable once it has threads.
  const char* path = clock == CLOCK_REALTIME ? std::getenv("CLOCK_STEP") : nullptr;
  std::array<char, 32> seconds{};
  const int error = errno;
  if (path != nullptr && readlink(path, seconds.data(), seconds.size() - 1) > 0)
    time->tv_sec += std::strtol(seconds.data(), nullptr, 10);
  errno = error;
  return result;
}
