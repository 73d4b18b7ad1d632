// What keeps the pages of other sites away from a server that needs no token.
#pragma once

#include "absl/status/status.h"
#include "server/http/transport/message.h"

namespace banditd {

// Another site can point its own name at 127.0.0.1, but its pages then send that name as the host.
absl::Status CheckHostIsLoopback(const RequestHead& head);

// Refuses a request that a browser says comes from another origin's page.
absl::Status CheckSameOrigin(const RequestHead& head);

}  // namespace banditd
