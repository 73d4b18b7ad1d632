#include "server/http/transport/event_loop.h"

#include <unistd.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "server/http/transport/http_connection.h"

namespace banditd {

EventLoop::EventLoop(const Port& port, MemoryBudget& anonymous_memory, size_t max_handshakes)
    : port_(port), anonymous_memory_(anonymous_memory), max_handshakes_(max_handshakes) {
  // Asio opens its own descriptors on first use, and would throw if there were none left by then.
  const boost::asio::steady_timer first_use(context_);
  thread_ = std::thread([this] { context_.run(); });
}

EventLoop::~EventLoop() {
  running_.reset();
  thread_.join();
}

void EventLoop::Adopt(int socket, size_t max_connections) {
  boost::asio::post(context_, [=, this] {
    if (!MakeRoom(max_connections)) return void(close(socket));
    connections_.push_back(std::make_shared<HttpConnection>(*this));
    connections_.back()->Start(socket, std::prev(connections_.end()));
  });
}

bool EventLoop::MakeRoom(size_t max_connections) {
  while (connections_.size() >= max_connections) {
    ++port_.counters.evicted;
    const auto idlest = std::ranges::find(connections_, false, &HttpConnection::IsHandling);
    if (idlest == connections_.end()) return false;
    (*idlest)->Close();
  }
  return true;
}

void EventLoop::BeginStop() {
  boost::asio::post(context_, [this] {
    for (const auto& connection : Connections(connections_)) connection->BeginStop();
  });
}

}  // namespace banditd
