#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "absl/status/statusor.h"
#include "server/net/address.h"

namespace banditd {

// A listening socket, and a thread that accepts its connections. It turns connections away while
// the process is nearly out of file descriptors, which leaves some for the store and the logs.
class Acceptor {
 public:
  // Is given the listening socket and a new connection's, which it then owns.
  using Handler = std::function<void(int listener, int connection)>;

  // An address of all zeros takes both IPv4 and IPv6, where the machine has both.
  static absl::StatusOr<std::unique_ptr<Acceptor>> Listen(const Address& address);
  ~Acceptor();

  // With the port that was really bound.
  const Address& address() const { return address_; }

  void Start(Handler handler);

 private:
  Acceptor(Address address, int socket);

  void Loop(const std::stop_token& stop, const Handler& handler) const;

  const Address address_;
  const int socket_;
  std::jthread thread_;
};

}  // namespace banditd
