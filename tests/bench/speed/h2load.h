#pragma once

#include <string>
#include <vector>

#include "google/protobuf/message.h"
#include "tests/support/process.h"

namespace banditd::bench {

// Runs one h2load for each request, all at once, which sends it `calls` times to the Allocator at
// `origin` (http://HOST:PORT). It does not look into the answers.
void H2load(const std::string& origin,
            const std::vector<const google::protobuf::Message*>& requests, int calls,
            const Words& flags);

inline Words Shape(int connections, int in_flight_on_each) {
  return {"-c", std::to_string(connections), "-m", std::to_string(in_flight_on_each)};
}

}  // namespace banditd::bench
