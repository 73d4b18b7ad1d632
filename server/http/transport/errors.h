#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "server/http/transport/message.h"

namespace banditd {

// The protocol that a request speaks over HTTP, which decides the form of its answer.
enum class Dialect : uint8_t { kPlain, kConnectJson, kConnectBinary, kGrpc };

// The status code of HTTP is that which Connect gives the error, but for gRPC, whose is always 200.
HttpResponse ErrorResponse(Dialect dialect, const absl::Status& status);

// A response of one line of text.
HttpResponse TextResponse(int status, absl::string_view text);

// The answer to a request whose method is not among those `allowed`.
HttpResponse MethodNotAllowed(absl::string_view allowed);

}  // namespace banditd
