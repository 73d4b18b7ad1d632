#pragma once

#include "server/engine/engine.h"
#include "server/http/metrics.h"
#include "server/http/slow_work.h"
#include "server/net/access.h"

namespace banditd {

// The console's files and /metrics. Thread-safe.
class Pages {
 public:
  Pages(Engine& engine, const Access& access, const HttpCounters& counters);

  // It is as Site::Route(), for a GET or a HEAD.
  void Route(Exchange& exchange);

 private:
  Engine& engine_;
  const Access& access_;
  const HttpCounters& counters_;
  SlowWork metrics_work_;
};

}  // namespace banditd
