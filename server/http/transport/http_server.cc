#include "server/http/transport/http_server.h"

#include <algorithm>

#include "server/base/cores.h"
#include "server/base/status_macros.h"
#include "server/http/transport/event_loop.h"
#include "server/net/descriptors.h"

namespace banditd {

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const Address& address,
                                                              const Port& port) {
  ASSIGN_OR_RETURN(std::unique_ptr<Acceptor> acceptor, Acceptor::Listen(address));
  return std::unique_ptr<HttpServer>(new HttpServer(port, std::move(acceptor)));
}

HttpServer::HttpServer(const Port& port, std::unique_ptr<Acceptor> acceptor)
    : port_(port),
      address_(acceptor->address()),
      anonymous_memory_(port.limits.max_anonymous_bytes),
      loops_(CoreCount()),
      acceptor_(std::move(acceptor)) {
  const size_t max_handshakes = std::max<size_t>(port.limits.max_handshakes / loops_.size(), 1);
  for (auto& loop : loops_)
    loop = std::make_unique<EventLoop>(port_, anonymous_memory_, max_handshakes);
  acceptor_->Start([this, next = size_t{0}](int /*listener*/, int connection) mutable {
    loops_[next++ % loops_.size()]->Adopt(connection,
                                          std::max<size_t>(MaxConnections() / loops_.size(), 1));
  });
}

HttpServer::~HttpServer() { BeginStop(); }

void HttpServer::BeginStop() {
  if (acceptor_ == nullptr) return;
  acceptor_ = nullptr;
  for (const auto& loop : loops_) loop->BeginStop();
}

// With two such ports, a third of the descriptors is left for gRPC's port and the store.
size_t HttpServer::MaxConnections() const {
  return std::min<size_t>(port_.limits.max_connections, DescriptorLimit() / 3);
}

}  // namespace banditd
