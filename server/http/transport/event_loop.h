#pragma once

// Older Boost.Asio uses std::exchange without including it.
#include <utility>
// This comment keeps that include first.
#include <array>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <list>
#include <memory>
#include <string>
#include <thread>

#include "server/http/transport/port.h"

namespace banditd {

class HttpConnection;

// One thread, and the connections that it serves. The public methods are thread-safe.
class EventLoop {
 public:
  EventLoop(const Port& port, MemoryBudget& anonymous_memory, size_t max_handshakes);
  // Waits until its connections have ended, and nothing holds one of their exchanges.
  ~EventLoop();

  // Takes a new connection's socket. If that makes more than `max_connections`, it closes the one
  // that has gone longest without a request.
  void Adopt(int socket, size_t max_connections);

  // Ends each connection once its requests are answered.
  void BeginStop();

 private:
  friend class HttpConnection;
  using Connections = std::list<std::shared_ptr<HttpConnection>>;
  using WorkGuard = boost::asio::executor_work_guard<boost::asio::io_context::executor_type>;

  bool MakeRoom(size_t max_connections);

  const Port& port_;
  MemoryBudget& anonymous_memory_;
  const size_t max_handshakes_;
  boost::asio::io_context context_{1};
  WorkGuard running_{context_.get_executor()};
  // In the order of their latest requests.
  Connections connections_;
  // Those in a TLS handshake, the oldest first.
  Connections handshakes_;
  // The connections take turns with these, and so need no large buffers of their own.
  std::array<char, size_t{32} << 10> input_;
  std::string output_;
  std::thread thread_;
};

}  // namespace banditd
