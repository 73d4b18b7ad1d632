#include <cstdlib>

#include "client/ctl/command.h"

int main(int argc, char** argv) {
  // Failures are explained in banditctl's words, unless the user asks for gRPC's too.
  setenv("GRPC_VERBOSITY", "NONE", 0);  // NOLINT(concurrency-mt-unsafe): no other thread runs yet.
  return banditd::RunCommandLine(argc, argv);
}
