#pragma once

#include <memory>
#include <vector>

#include "server/http/transport/port.h"
#include "server/net/acceptor.h"

namespace banditd {

class EventLoop;

// Serves one port, with an event loop for each core.
class HttpServer {
 public:
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const Address& address,
                                                           const Port& port);

  // It stops, and waits for the requests in progress, for a few seconds at most.
  ~HttpServer();

  // With the port that was really bound.
  const Address& address() const { return address_; }

  // Takes no more connections, and asks the present ones to end. It does not wait.
  void BeginStop();

 private:
  HttpServer(const Port& port, std::unique_ptr<Acceptor> acceptor);

  size_t MaxConnections() const;

  const Port port_;
  const Address address_;
  MemoryBudget anonymous_memory_;
  std::vector<std::unique_ptr<EventLoop>> loops_;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace banditd
