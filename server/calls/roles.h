#pragma once

#include <optional>

#include "google/protobuf/descriptor.h"
#include "server/net/tokens.h"

namespace banditd {

// Returns the role needed for the call that takes this request. A call with no role is denied to
// everybody.
std::optional<Role> RoleFor(const google::protobuf::Descriptor* request);

}  // namespace banditd
