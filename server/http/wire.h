// How gRPC and Connect put a unary call on HTTP. The sources are gRPC's PROTOCOL-HTTP2.md and the
// Connect protocol's reference.
#pragma once

#include <google/protobuf/message.h>

#include <chrono>
#include <optional>

#include "absl/status/statusor.h"
#include "server/http/transport/errors.h"

namespace banditd {

// gRPC puts a flag and a length before its message.
inline constexpr size_t kGrpcPrefixBytes = 5;

// Returns kPlain for a content type of neither protocol.
Dialect DialectOf(absl::string_view content_type);

// Checks the headers of a call, and returns its timeout if it has one.
absl::StatusOr<std::optional<std::chrono::nanoseconds>> ReadCallHeaders(Dialect dialect,
                                                                        const RequestHead& head);

// Returns the serialized message in the body of a call that is not in JSON.
absl::StatusOr<absl::string_view> BinaryMessageOf(Dialect dialect, absl::string_view body);

absl::Status DecodeRequest(Dialect dialect, absl::string_view body,
                           google::protobuf::Message& request);

HttpResponse EncodeResponse(Dialect dialect, const google::protobuf::Message& response);

}  // namespace banditd
