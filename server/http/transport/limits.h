#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace banditd {

// What one port allows its clients. docs/http.md lists the defaults.
struct HttpLimits {
  using Duration = std::chrono::milliseconds;

  // A port also takes at most a third of the process's file descriptors.
  size_t max_connections = 20'000;
  // TLS handshakes in progress, each of which can make OpenSSL take 200 KB. Beyond this the oldest
  // is closed.
  size_t max_handshakes = 1000;
  // Browsers send every cookie of the domain. This is nginx's default.
  size_t max_head_bytes = size_t{32} << 10;
  size_t max_body_bytes = 0;
  // For the unfinished requests and unread responses of all the connections on which no caller has
  // been admitted.
  int64_t max_anonymous_bytes = int64_t{64} << 20;
  // As many as a batch has items, so that unary callers can keep as much in flight.
  unsigned max_streams = 4096;

  // For the TLS handshake with the first bytes, and for each request's head.
  Duration head_timeout{10'000};
  // From the end of a request's head to the end of its body.
  Duration body_timeout{30'000};
  // For the client to read a response.
  Duration write_timeout{30'000};
  // HTTP/1.1 is then closed. HTTP/2 gets a ping, which it must answer within `head_timeout`. It is
  // above the 60 s for which load balancers commonly keep an idle connection.
  Duration idle_timeout{75'000};
  // Connections are ended gracefully at about this age, so that clients find new replicas. With 0
  // they never are.
  Duration max_age{0};
};

}  // namespace banditd
