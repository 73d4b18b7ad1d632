#pragma once

#include <atomic>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "server/calls/api.h"
#include "server/http/pages.h"

namespace banditd {

// What --http serves: the API's unary calls by gRPC and by Connect, health checks, the console
// and /metrics. It starts NOT_SERVING.
class ApiSite final : public Site {
 public:
  struct Options {
    // Whether a request must name the server by a loopback name.
    bool checks_host = false;
    // Whether only a viewer's calls are served.
    bool is_read_only = false;
  };

  ApiSite(Engine& engine, Api& api, const HttpCounters& counters, Options options);

  // The limits that its port needs.
  static HttpLimits Limits();

  void SetServing(bool serving) { serving_ = serving; }

  void Route(Exchange& exchange) override;

 private:
  absl::Status RouteCall(Exchange& exchange, const Method* method);
  void CheckHealth(Exchange& exchange, absl::string_view body) const;

  Api& api_;
  const Options options_;
  std::atomic<bool> serving_ = false;
  absl::flat_hash_map<absl::string_view, const Method*> methods_by_path_;
  Pages pages_;
  WorkQueue decoders_;
};

}  // namespace banditd
