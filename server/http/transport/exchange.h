// What the code that answers requests sees of the HTTP server.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "server/http/transport/errors.h"
#include "server/http/transport/message.h"
#include "server/net/memory_budget.h"
#include "server/net/tokens.h"

namespace banditd {

// The other end of a connection. It is fixed before the connection's first request.
struct Peer {
  // Such as "ipv4:127.0.0.1:40000", which is how gRPC writes it.
  std::string name;
  // The numeric address alone.
  std::string address;
  // The common name in its certificate, or "".
  std::string certificate_name;
};

class Exchange;
using ExchangePtr = std::shared_ptr<Exchange>;

// One request and its response. Its fields may be written only during Site::Route(). Any thread may
// then use it, and the server does not end while one is held.
class Exchange {
 public:
  using Steady = std::chrono::steady_clock;

  virtual ~Exchange() = default;

  virtual const Peer& peer() const = 0;
  // Whether the request was cancelled, or has been answered, such as for its deadline.
  virtual bool IsAbandoned() const = 0;
  // It does nothing once the exchange is abandoned.
  virtual void Respond(HttpResponse response) = 0;

  void Fail(const absl::Status& status) { Respond(ErrorResponse(dialect, status)); }

  RequestHead head;
  bool is_http2 = false;
  // When the request began to come.
  Steady::time_point start;

  Dialect dialect = Dialect::kPlain;
  // If there is no response by then, the server answers DEADLINE_EXCEEDED.
  Steady::time_point deadline = Steady::time_point::max();
  // For a caller that has been admitted: the budget that its connection is charged to from now on,
  // and who it is.
  MemoryBudget* budget = nullptr;
  PrincipalPtr principal;
  // It is called with the whole body, and must see to it that there is a response. It must not
  // block, nor hold the exchange itself.
  std::function<void(ExchangePtr, std::string body)> on_body;
};

// What one port serves. Thread-safe.
class Site {
 public:
  virtual ~Site() = default;

  // Is given a request whose head has come. It either responds, in which case the body is
  // discarded, or sets `on_body`. It must not block.
  virtual void Route(Exchange& exchange) = 0;
};

}  // namespace banditd
