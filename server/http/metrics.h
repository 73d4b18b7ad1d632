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

// Returns the series in Prometheus's text format. A limited scope gets only those of its
// experiments.
std::string RenderMetrics(Engine& engine, const HttpCounters& ports, const Scope& scope);

}  // namespace banditd
