#pragma once

#include <memory>

#include "server/engine/engine.h"
#include "server/net/access.h"
#include "server/net/address.h"
#include "server/net/tls.h"

namespace banditd {

// Serves the dashboard and /metrics, under the same TLS and tokens as gRPC, until it is destroyed.
class HttpServer {
 public:
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const Address& address,
                                                           const TlsIdentity& tls, Engine& engine,
                                                           const Access& access);
  virtual ~HttpServer() = default;

  // With the port that was really bound.
  virtual const Address& address() const = 0;
};

}  // namespace banditd
