#pragma once

#include <atomic>
#include <functional>
#include <utility>

#include "server/base/work_queue.h"
#include "server/http/transport/exchange.h"

namespace banditd {

// Threads that make the responses that are too slow for an event loop. Thread-safe.
class SlowWork {
 public:
  SlowWork(size_t max_threads, size_t max_waiting)
      : max_waiting_(max_waiting), threads_(max_threads) {}

  // Responds with what `make` returns, once the request has ended. If too many are waiting, the
  // response is UNAVAILABLE.
  void Respond(Exchange& exchange, std::function<HttpResponse(const Exchange&)> make) {
    exchange.on_body = [this, make = std::move(make)](const ExchangePtr& whole,
                                                      const std::string& /*body*/) {
      if (waiting_ >= max_waiting_)
        return whole->Fail(absl::UnavailableError("the server is busy; try again"));
      ++waiting_;
      threads_.Post([this, make, whole] {
        if (!whole->IsAbandoned()) whole->Respond(make(*whole));
        --waiting_;
      });
    };
  }

 private:
  const size_t max_waiting_;
  std::atomic<size_t> waiting_ = 0;
  WorkQueue threads_;
};

}  // namespace banditd
