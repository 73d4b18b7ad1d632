#pragma once

#include "server/engine/engine.h"
#include "server/http/metrics.h"
#include "server/http/slow_work.h"
#include "server/net/access.h"

namespace banditd {

// The dashboard and /metrics. Thread-safe.
class Pages {
 public:
  Pages(Engine& engine, const Access& access, const HttpCounters& counters);

  // It is as Site::Route(), for a GET or a HEAD.
  void Route(Exchange& exchange);

 private:
  Engine& engine_;
  const Access& access_;
  const HttpCounters& counters_;
  // They are apart, so that slow reports do not hold up a scrape.
  SlowWork metrics_work_;
  SlowWork dashboard_work_;
};

}  // namespace banditd
