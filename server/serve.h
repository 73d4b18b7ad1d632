#pragma once

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "server/net/tls.h"

namespace banditd {

struct ServeOptions {
  std::string listen = "127.0.0.1:50051";
  // Where the API over HTTP, the console and /metrics are served, or "".
  std::string http;
  // Whether that port takes changes even from other machines that have no credentials.
  bool http_writable = false;
  // Where the tracking URLs are served, or "".
  std::string track;
  // Without a certificate here, that port shows the one in `tls`.
  TlsFiles track_tls;
  bool log_click_sources = false;
  // A listener without TLS that answers health checks alone, or "".
  std::string health_listen;
  std::string data = "banditd-data";
  // A PostgreSQL URI, or "" for SQLite in `data`.
  std::string store;
  // A folder, or "" for no log.
  std::string decision_log;
  uint64_t decision_log_bytes = uint64_t{1} << 30;
  TlsFiles tls;
  std::string tokens;
  bool insecure = false;
  std::optional<double> drain_seconds;
  int max_connection_age_seconds = 0;
};

// Runs a server until SIGTERM or SIGINT. Call it before any other thread exists.
absl::Status Serve(const ServeOptions& options);

}  // namespace banditd
