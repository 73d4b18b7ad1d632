// Preloaded into a server, this makes each sync take 40 ms longer, as on a busy network disk.
#include <sys/syscall.h>
#include <unistd.h>

extern "C" int fdatasync(int file) {
  usleep(40'000);
  return static_cast<int>(syscall(SYS_fdatasync, file));
}

extern "C" int fsync(int file) { return fdatasync(file); }
