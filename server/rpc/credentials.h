#pragma once

#include <grpcpp/security/server_credentials.h>

#include <memory>

#include "absl/status/statusor.h"
#include "server/net/tls.h"

namespace banditd {

// Each handshake uses what `tls` holds at that moment. It must be loaded, and outlive the server.
// With null, or with no certificate, there is no TLS.
std::shared_ptr<grpc::ServerCredentials> MakeCredentials(const TlsIdentity* tls);

}  // namespace banditd
