#include "tests/bench/speed/h2load.h"

#include <deque>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "tests/bench/speed/figures.h"

namespace banditd::bench {
namespace {

// A message as gRPC frames it: not compressed, and with its length.
std::string Frame(const google::protobuf::Message& message) {
  const std::string body = message.SerializeAsString();
  std::string frame(1, '\0');
  for (int shift = 24; shift >= 0; shift -= 8) frame += static_cast<char>(body.size() >> shift);
  return frame + body;
}

}  // namespace

void H2load(const std::string& origin,
            const std::vector<const google::protobuf::Message*>& requests, int calls,
            const Words& flags) {
  const TempDir folder;
  std::deque<Process> runs;
  for (const google::protobuf::Message* request : requests) {
    const std::string url =
        absl::StrCat(origin, "/bandit.v1.Allocator/",
                     absl::StripSuffix(request->GetDescriptor()->name(), "Request"));
    runs.emplace_back(Words{"h2load", "-n", std::to_string(calls), "-H", "te: trailers", "-H",
                            "content-type: application/grpc", "-d",
                            folder.Write(std::to_string(runs.size()), Frame(*request)), url} +
                      flags);
  }
  for (Process& run : runs) {
    Require(run.Wait() == 0 && NumberIn(run.out(), R"((\d+) succeeded)") == calls,
            "every call succeeds: " + run.out() + run.err());
  }
}

}  // namespace banditd::bench
