#include <cstdlib>

#include "client/ctl/command.h"

// NOLINTNEXTLINE(bugprone-exception-escape): Only a broken invariant throws, and that should crash.
int main(int argc, char** argv) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread has started yet.
  // Failures are explained in banditctl's words, unless the user asks for gRPC's too.
  setenv("GRPC_VERBOSITY", "NONE", 0);
  // Without this, gRPC 1.51 takes half a minute to find a restarted server.
  setenv("GRPC_CLIENT_CHANNEL_BACKUP_POLL_INTERVAL_MS", "100", 0);
  // NOLINTEND(concurrency-mt-unsafe)
  return banditd::RunCommandLine(argc, argv);
}
