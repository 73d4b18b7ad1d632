#pragma once

#include <string>

#include "server/engine/engine.h"
#include "server/http/transport/port.h"

namespace banditd {

// What the two HTTP ports count.
struct HttpCounters {
  PortCounters http;
  PortCounters track;
};

// Returns the server's telemetry in Prometheus's text format.
std::string RenderMetrics(Engine& engine, const HttpCounters& ports);

}  // namespace banditd
