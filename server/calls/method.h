#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "server/engine/api/telemetry.h"
#include "server/net/memory_budget.h"
#include "server/net/tokens.h"

namespace banditd {

class Call;

// Starts a call whose request has been read. It either fails, or sees to it that the call is
// finished, on any thread. It never blocks.
using Handler = std::function<absl::Status(Call&)>;
// By the type of their request.
using Handlers = absl::flat_hash_map<const google::protobuf::Descriptor*, Handler>;

// What is the same for every call of one method of the API.
struct Method {
  // Such as "/bandit.v1.Allocator/ChooseArm".
  std::string path;
  const google::protobuf::Message* request_prototype;
  const google::protobuf::Message* response_prototype;
  std::optional<Role> role;
  MemoryBudget::Need need;
  Telemetry::Call* telemetry;
  Handler handler;
};

}  // namespace banditd
