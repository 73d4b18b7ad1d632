#include "server/net/acceptor.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <string>
#include <utility>

#include "server/net/descriptors.h"

namespace banditd {
namespace {

using Steady = std::chrono::steady_clock;

// This is enough to reconnect to the store, reload files, rotate the decision log and be scraped.
constexpr rlim_t kReservedDescriptors = 16;
constexpr auto kRetryInterval = std::chrono::milliseconds(20);
constexpr auto kLogInterval = std::chrono::minutes(1);

void SetOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

// Returns a listening socket and sets the port that it took, or returns -1.
int Bind(const std::string& host, int& port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) return -1;
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> list(found, freeaddrinfo);
  const int listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (listener < 0) return -1;
  SetOption(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  if (found->ai_family == AF_INET6) SetOption(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  // The port is at the same place in the addresses of both families.
  sockaddr_in6 bound{};
  socklen_t size = sizeof bound;
  if (bind(listener, found->ai_addr, found->ai_addrlen) != 0 || listen(listener, SOMAXCONN) != 0 ||
      getsockname(listener, reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    close(listener);
    return -1;
  }
  port = ntohs(bound.sin6_port);
  return listener;
}

// A new descriptor takes the lowest free number, so all those below it are in use.
bool IsReserved(int descriptor) {
  return static_cast<rlim_t>(descriptor) + kReservedDescriptors >= DescriptorLimit();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Acceptor>> Acceptor::Listen(const Address& address) {
  Address bound = address;
  const bool is_any = address.host == "0.0.0.0" || address.host == "::";
  int listener = Bind(is_any ? "::" : address.host, bound.port);
  if (listener < 0 && is_any) listener = Bind("0.0.0.0", bound.port);
  if (listener < 0) return address.CannotListen();
  return std::unique_ptr<Acceptor>(new Acceptor(std::move(bound), listener));
}

Acceptor::Acceptor(Address address, int socket) : address_(std::move(address)), socket_(socket) {}

Acceptor::~Acceptor() {
  thread_.request_stop();
  shutdown(socket_, SHUT_RDWR);  // This ends the wait in accept4().
  if (thread_.joinable()) thread_.join();
  close(socket_);
}

void Acceptor::Start(Handler handler) {
  thread_ = std::jthread(
      [this, handler = std::move(handler)](const std::stop_token& stop) { Loop(stop, handler); });
}

void Acceptor::Loop(const std::stop_token& stop, const Handler& handler) const {
  Steady::time_point next_log;
  while (!stop.stop_requested()) {
    const int connection = accept4(socket_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (connection >= 0 && !IsReserved(connection)) {
      SetOption(connection, IPPROTO_TCP, TCP_NODELAY, 1);
      handler(socket_, connection);
      continue;
    }
    if ((connection >= 0 || errno == EMFILE || errno == ENFILE) && Steady::now() >= next_log) {
      next_log = Steady::now() + kLogInterval;
      spdlog::error("turning connections away for want of file descriptors; raise the limit");
    }
    if (connection >= 0) {
      close(connection);
    } else if (errno != ECONNABORTED && !stop.stop_requested()) {
      std::this_thread::sleep_for(kRetryInterval);
    }
  }
}

}  // namespace banditd
