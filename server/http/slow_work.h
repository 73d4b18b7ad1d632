#pragma once

#include <functional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "server/base/work_queue.h"
#include "server/http/transport/exchange.h"

namespace banditd {

// Threads that make the responses that are too slow for an event loop. Thread-safe.
class SlowWork {
 public:
  SlowWork(size_t max_threads, size_t max_waiting)
      : max_waiting_(max_waiting), threads_(max_threads) {}

  // Responds with what `make` returns, once the request has ended. If too many are waiting, in all
  // or from its connection, the response is UNAVAILABLE.
  void Respond(Exchange& exchange, std::function<HttpResponse(const Exchange&)> make);

 private:
  bool Enter(const std::string& connection);
  void Leave(const std::string& connection);

  const size_t max_waiting_;
  Mutex mutex_;
  size_t waiting_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_map<std::string, int> waiting_by_connection_ ABSL_GUARDED_BY(mutex_);
  WorkQueue threads_;
};

}  // namespace banditd
