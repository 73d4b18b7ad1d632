#pragma once

#include "server/engine/api/tracker.h"
#include "server/http/slow_work.h"
#include "server/http/transport/limits.h"

namespace banditd {

// What --track serves to the public's browsers: GET /c/ID and GET /i/ID.gif, and nothing else.
class TrackSite final : public Site {
 public:
  // With `logs_sources`, each click's address and user agent go to the decision log.
  TrackSite(Tracker& tracker, bool logs_sources);

  void Route(Exchange& exchange) override;

 private:
  HttpResponse Click(const Exchange& exchange);

  Tracker& tracker_;
  const bool logs_sources_;
  SlowWork waking_;
};

}  // namespace banditd
