#pragma once

#include <atomic>
#include <cstdint>

#include "server/http/transport/exchange.h"
#include "server/http/transport/limits.h"
#include "server/net/tls.h"

namespace banditd {

// What one port counts, for /metrics.
struct PortCounters {
  std::atomic<int64_t> connections = 0;
  // Those that were closed to make room for newer ones, or turned away.
  std::atomic<int64_t> evicted = 0;
};

// What all of one port's connections share. The parts must outlive its server.
struct Port {
  Site& site;
  PortCounters& counters;
  HttpLimits limits;
  // A client that begins with HTTP/2's preface gets that, with or without TLS.
  bool speaks_http2 = false;
  // With a certificate, only TLS is served, unless `also_plain`.
  const TlsIdentity* tls = nullptr;
  bool verifies_clients = false;
  bool also_plain = false;
};

}  // namespace banditd
